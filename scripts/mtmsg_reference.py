"""MTMSG's equations 1 to 5 in PyTorch, on one made-up picture."""

from fractions import Fraction
from typing import Any

import torch
from torch import nn
from torch.nn import functional

WIDTH, APPEARANCE, SUBWORD, BUCKETS = 8, 24, 6, 50
WORDS = ["the", "cat", "has", "read", "your"]
HASHTAG = ["best", "pet"]
# A word of the vocabulary, and one outside it twice.
IN_PICTURE = ["diary", "cat", "42nd", "diary"]
CAPTION = ["the", "cat", "ate", "your", "diary", "42nd"]
PAIRS = "th he in er an re es on st nt en at ed nd to or ea ti ar te ng al it as is "
PAIRS += "ha et se ou of le sa ve ro ra ri hi ne me de co ta ec si ll so na li la el"
LAYER_NAMES = {"self_attn.in_proj_": "attention.qkv.", "self_attn.out_proj": "attention.out"}
LAYER_NAMES |= {"norm1": "attention.norm", "linear1": "mlp.in", "linear2": "mlp.out"}
LAYER_NAMES |= {"norm2": "mlp.norm"}


def named(layer: Any, prefix: str) -> dict[str, Any]:
    """A layer of PyTorch's, under Punchline's names."""
    pairs = [(name, old) for name in dict(layer.named_parameters()) for old in LAYER_NAMES]
    return {
        f"{prefix}.{name.replace(old, LAYER_NAMES[old])}": layer.get_parameter(name)
        for name, old in pairs
        if name.startswith(old)
    }


def buckets(word: str) -> list[int]:
    def fnv(text: str) -> int:
        value = 2166136261
        for byte in text.encode("ascii"):
            value = (value ^ byte) * 16777619 % 2**32
        return value

    marked = f"<{word}>"
    grams = [marked[at : at + n] for n in (3, 4, 5) for at in range(len(marked) - n + 1)]
    return [fnv(gram) % BUCKETS for gram in [*grams, word]]


def phoc(word: str) -> Any:
    def has(gram: str, region: int, level: int) -> bool:
        def overlap(at: int) -> Fraction:
            end = min(Fraction(at + len(gram), len(word)), Fraction(region + 1, level))
            return end - max(Fraction(at, len(word)), Fraction(region, level))

        places = [at for at in range(len(word)) if word.startswith(gram, at)]
        return any(overlap(at) >= Fraction(len(gram), 2 * len(word)) for at in places)

    letters = list("abcdefghijklmnopqrstuvwxyz0123456789")
    parts = [(level, letters) for level in (2, 3, 4, 5)] + [(2, PAIRS.split())]
    bits = [has(it, at, level) for level, grams in parts for at in range(level) for it in grams]
    return torch.tensor(bits).float()


def run() -> tuple[Any, dict[str, Any], dict[str, Any], dict[str, Any]]:
    """The log-probabilities, the weights, their design, and what the model was given."""
    trained: dict[str, Any] = {}

    def weights(name: str, *shape: int) -> Any:
        return trained.setdefault(name, nn.Parameter(0.5 * torch.randn(*shape)))

    def linear(name: str, x: Any, outputs: int = WIDTH) -> Any:
        matrix = weights(f"{name}.weight", outputs, x.shape[-1])
        return functional.linear(x, matrix, weights(f"{name}.bias", outputs))

    def norm(name: str, x: Any) -> Any:
        gain, bias = (weights(f"{name}.norm.{part}", WIDTH) for part in ["weight", "bias"])
        return functional.layer_norm(x, [WIDTH], gain, bias, 1e-12)

    def project(name: str, *features: Any) -> Any:
        return norm(name, linear(f"{name}.in", torch.cat(features, -1)))

    def spelt(words: list[str]) -> Any:
        table = weights("subwords", BUCKETS, SUBWORD)
        return unit(torch.stack([table[buckets(word)].sum(0) for word in words]))

    def found(labels: list[str]) -> tuple[Any, Any, list[dict[str, Any]]]:
        looks, corners = torch.randn(len(labels), APPEARANCE), torch.rand(len(labels), 2) / 2
        boxes = torch.cat([corners, corners + 0.25], 1)
        rows = zip(labels, looks.tolist(), boxes.tolist(), strict=True)
        listed = [{"label": a, "confidence": 1, "features": b, "box": c} for a, b, c in rows]
        return unit(looks), boxes, listed

    unit = functional.normalize
    looks, boxes, objects = found(["cat", "cup"])
    things = project("objects", looks) + project("objects.box", boxes)
    looks, boxes, words = found(IN_PICTURE)
    characters = unit(torch.stack([phoc(word) for word in IN_PICTURE]))
    ocr = project("ocr", spelt(IN_PICTURE), looks, characters) + project("ocr.box", boxes)
    given = torch.cat([project("hashtag", spelt(HASHTAG)), things, ocr])

    common = ["<start>", "<end>", "<unknown>", *WORDS]
    known = [word if word in common + IN_PICTURE else "<unknown>" for word in CAPTION]
    table = torch.cat([weights("words.weight", len(common), WIDTH), ocr / WIDTH**0.5])
    before = table[[(common + IN_PICTURE).index(word) for word in ["<start>", *known]]]
    states = torch.cat([given, norm("words", before + weights("positions", 257, WIDTH)[:7])])
    hidden = torch.ones(len(states), len(states)).triu(1).bool()
    hidden[:, : len(given)] = False
    for at in range(2):
        layer = nn.TransformerEncoderLayer(WIDTH, 2, 4 * WIDTH, 0.0, "gelu", 1e-12)
        trained |= named(layer, f"layers.{at}")
        states = layer(states, hidden)

    written, read = states[len(given) :], states[len(given) - len(ocr) : len(given)]
    pointed = linear("pointer.query", written) @ linear("pointer.key", read).T / WIDTH**0.5
    odds = torch.cat([linear("words", written, len(common)), pointed], 1).softmax(1)
    spells = [[word == it for it in common + IN_PICTURE] for word in [*known, "<end>"]]
    own = odds * torch.tensor(spells)
    plan = {"width": WIDTH, "layers": 2, "heads": 2, "dropout": 0.0, "picture_side": 64}
    plan |= {"subword_buckets": BUCKETS, "subword_width": SUBWORD}
    case = {"caption": " ".join(CAPTION), "hashtag": "BestPet"}
    copied = {"copied": (own[:, len(common) :].sum(1) / own.sum(1)).tolist()}
    seen = {"seen": {"vector": [], "objects": objects, "words": words}}
    design = {"system": "mtmsg", "plan": plan, "words": WORDS}
    return own.sum(1).log(), trained, design, case | copied | seen
