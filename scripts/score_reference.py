"""The four scores in PyTorch, and tiny networks with random heads for tests."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import tiny_model
import torch
import transformers
from PIL import Image
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

NAMES = ["sentence-transformers/all-MiniLM-L6-v2", "openai-community/gpt2", "microsoft/resnet-50"]
HEADS = ["judge", "benign", "fluency"]
CAPTIONS = [
    "The cat has read your diary, and it's NOT impressed.",
    "A tabby cat looks at the camera.",
    "diary your the read cat has",
    "My landlord's café sells <|endoftext|> [SEP] 🚀",
]
# The real networks' features are long, so their fixture keeps one value in this many.
REAL_STRIDE = 11


def evened(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+(?:'[^\W_]+)*", text.lower()))


def head_logit(head: dict[str, Any], text: Any, picture: Any = None) -> Any:
    text = (text - head["text.mean"]) * head["text.scale"]
    logit = head["bias"] + text @ head["text.linear"]
    if "hidden.in" in head:
        logit += (text @ head["hidden.in"] + head["hidden.bias"]).relu() @ head["hidden.out"]
    if picture is not None:
        picture = (picture - head["picture.mean"]) * head["picture.scale"]
        logit += picture @ head["picture.linear"]
        logit += (text @ head["bilinear.text"]) @ (picture @ head["bilinear.picture"]).T
    return logit


def head_score(head: dict[str, Any], text: Any, picture: Any = None) -> float:
    return float(head_logit(head, text, picture).sigmoid())


def resnet_input(picture: Path) -> Any:
    tile = Image.open(picture).convert("RGB").resize((224, 224), Image.Resampling.LANCZOS)
    levels = (np.asarray(tile) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return torch.tensor(levels).float().permute(2, 0, 1)[None]


@torch.no_grad()
def answers(places: list[str], heads: list[Path], picture: Path, stride: int) -> dict[str, Any]:
    """`places` are in the order of NAMES, and `heads` in that of HEADS."""
    minilm, resnet = (transformers.AutoModel.from_pretrained(places[at]).eval() for at in (0, 2))
    gpt2: Any = transformers.AutoModelForCausalLM.from_pretrained(places[1]).eval()
    pieces, pairs = (transformers.AutoTokenizer.from_pretrained(place) for place in places[:2])
    judge, benign, fluency = map(load_file, heads)

    def kept(values: Any) -> list[float]:
        return [round(value, 5) for value in values[::stride].tolist()]

    seen = resnet(resnet_input(picture)).pooler_output.flatten()

    cases, embeddings = [], []
    for caption in CAPTIONS:
        tokens = torch.tensor([gpt2.config.bos_token_id, *pairs.encode(f" {evened(caption)}")])
        read = gpt2(tokens[None], output_hidden_states=True)
        depths = [0, gpt2.config.n_layer // 2, -1]
        features = torch.cat([read.hidden_states[depth][0, 1:].mean(0) for depth in depths])
        logprobs = read.logits[0, :-1].log_softmax(-1).gather(1, tokens[1:, None])[:, 0]
        signs = [logprobs.mean(), tokens[1:].log1p().mean(), 1 / len(logprobs)]

        encoded = pieces(caption, return_tensors="pt", split_special_tokens=True)
        means = [x[0].mean(0) for x in minilm(**encoded, output_hidden_states=True).hidden_states]
        embeddings.append(means[-1] / means[-1].norm())
        scores = {
            "humour": head_score(judge, features, seen),
            "benign": head_score(benign, torch.cat(means)),
            "fluency": head_score(fluency, torch.tensor(signs)),
        }
        states = {"gpt2": kept(features), "minilm": kept(torch.cat(means))}
        cases.append({"caption": caption, "logprobs": logprobs.tolist(), **states, **scores})

    cosines = (torch.stack(embeddings) @ torch.stack(embeddings).T).fill_diagonal_(-1)
    diversity = float((1 - cosines.amax(1).mean() ** 2).sqrt())
    return {"stride": stride, "resnet": kept(seen), "diversity": diversity, "cases": cases}


def word_pieces() -> Any:
    special = ["[UNK]", "[CLS]", "[SEP]"]
    tokenizer = Tokenizer(models.WordPiece(unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    trainer = trainers.WordPieceTrainer(vocab_size=160, special_tokens=special)
    tokenizer.train_from_iterator(tiny_model.SENTENCES, trainer)
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    return transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer)


def random_head(text: int, picture: int, hidden: int, rank: int, bias: float) -> dict[str, Any]:
    shapes = {
        "text.mean": (1, text),
        "text.scale": (1, text),
        "text.linear": (text, 1),
        "picture.mean": (1, picture),
        "picture.scale": (1, picture),
        "picture.linear": (picture, 1),
        "hidden.in": (text, hidden),
        "hidden.bias": (1, hidden),
        "hidden.out": (hidden, 1),
        "bilinear.text": (text, rank),
        "bilinear.picture": (picture, rank),
    }
    head = {name: 0.25 * torch.randn(shape) for name, shape in shapes.items() if all(shape)}
    return head | {"bias": torch.full((1, 1), bias)}


def write_tiny(folder: Path) -> None:
    torch.manual_seed(0)
    pieces, pairs = word_pieces(), tiny_model.make_tokenizer(["<|endoftext|>"])
    bert: dict[str, Any] = {"hidden_size": 18, "intermediate_size": 26, "num_hidden_layers": 2}
    bert |= {"num_attention_heads": 3, "max_position_embeddings": 64, "vocab_size": len(pieces)}
    gpt2: dict[str, Any] = {"n_embd": 20, "n_layer": 3, "n_head": 2, "n_positions": 64}
    gpt2 |= {"vocab_size": len(pairs), "bos_token_id": 0, "eos_token_id": 0}
    resnet: dict[str, Any] = {"embedding_size": 5, "hidden_sizes": [8, 12, 28], "depths": [1, 2, 1]}
    networks: list[Any] = [
        transformers.BertModel(transformers.BertConfig(**bert)),
        transformers.GPT2LMHeadModel(transformers.GPT2Config(**gpt2)),
        transformers.ResNetModel(transformers.ResNetConfig(**resnet)),
    ]
    for name, network, tokenizer in zip(NAMES, networks, [pieces, pairs, None], strict=True):
        # Biases of zero and norms that change nothing would hide a lost one.
        for values in network.state_dict().values():
            if values.is_floating_point():
                values += 0.15 * torch.randn_like(values)
        place = folder / name.split("/")[1]
        network.save_pretrained(place)
        (place / "generation_config.json").unlink(missing_ok=True)
        if tokenizer:
            tokenizer.save_pretrained(place)
    # The benign head passes everything, so that other tests get all of their captions.
    heads = [random_head(60, 28, 5, 3, 0), random_head(54, 0, 4, 0, 3), random_head(3, 0, 0, 0, 0)]
    # As drawn, the judge counts the whole picture against a caption, and its Grad-CAM is empty.
    heads[0]["picture.scale"] *= -1
    emotion = {"text.linear": torch.randn(54, 7), "bias": torch.zeros(1, 7)}
    heads.append(random_head(54, 0, 0, 0, 0) | emotion)
    for name, head in zip([*HEADS, "emotion"], heads, strict=True):
        save_file(head, folder / f"{name}.safetensors", {"head_format": "1"})


def write(root: Path, real: bool) -> None:
    fixtures, picture = root / "tests/fixtures", root / "assets/samples/cat.jpg"
    if real:
        heads = [root / f"models/{name}/{name}.safetensors" for name in HEADS]
        found = answers(NAMES, heads, picture, REAL_STRIDE)
    else:
        write_tiny(folder := fixtures / "tiny/scores")
        heads = [folder / f"{name}.safetensors" for name in HEADS]
        found = answers([str(folder / name.split("/")[1]) for name in NAMES], heads, picture, 1)
    (fixtures / f"{'real' if real else 'tiny'}-scores.json").write_text(json.dumps(found) + "\n")
