"""ClipCap, BLIP and MTMSG in PyTorch, and tiny networks for their tests."""

import json
import shutil
from pathlib import Path
from typing import Any

import mtmsg_reference
import numpy as np
import torch
import transformers
from PIL import Image
from safetensors.torch import save_file
from torch import nn

CAPTION = "the cat has read your diary"
SIGLIP = "google/siglip-base-patch16-224"
CLIP_LEVELS = [0.48145466, 0.4578275, 0.40821073], [0.26862954, 0.26130258, 0.27577711]
TOWER: dict[str, Any] = {"hidden_size": 16, "intermediate_size": 24, "num_attention_heads": 2}
TOWER |= {"num_hidden_layers": 2, "image_size": 24, "patch_size": 6}
PREFIX = 3


def levels(picture: Path, side: int, mean: Any = 0.5, spread: Any = 0.5) -> Any:
    """Squashed by Lanczos, as Punchline does."""
    tile = Image.open(picture).convert("RGB").resize((side, side), Image.Resampling.LANCZOS)
    return torch.tensor((np.asarray(tile) / 255 - mean) / spread).float().permute(2, 0, 1)[None]


def shaken(network: Any) -> Any:
    """So that no bias is zero and no norm is the identity."""
    for values in network.parameters():
        values.data += 0.15 * torch.randn_like(values)
    return network.eval()


def publish(network: Any, folder: Path) -> None:
    """In PyTorch's own format, as CLIP and BLIP are published."""
    network.config.save_pretrained(folder)
    torch.save(network.state_dict(), folder / "pytorch_model.bin")


def save(tensors: dict[str, Any], design: dict[str, Any], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    notes = {"design": json.dumps(design | {"format": 1})}
    own = {name: values.detach().clone() for name, values in tensors.items()}
    save_file(own, folder / f"{design['system']}.safetensors", notes)


def outcome(logprobs: Any, trained: dict[str, Any]) -> dict[str, Any]:
    """Each tensor's gradient of the mean loss: its length, and its dot product with the tensor."""
    slopes = torch.autograd.grad(-logprobs.mean(), list(trained.values()))
    pairs = zip(trained.items(), slopes, strict=True)
    sums = {name: [it.norm().item(), (it * values).sum().item()] for (name, values), it in pairs}
    return {"logprobs": logprobs.tolist(), "gradients": sums}


def picked(logits: Any, tokens: list[int]) -> Any:
    return logits[-len(tokens) :].log_softmax(-1)[range(len(tokens)), tokens]


def clipcap(vector: Any, mapper: str, gpt2_folder: Path, folder: Path) -> dict[str, Any]:
    """The perceptron is on SigLIP, and the transformer is on CLIP with GPT-2 tuned."""
    gpt2: Any = transformers.AutoModelForCausalLM.from_pretrained(gpt2_folder).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(gpt2_folder)
    width, vector = gpt2.config.n_embd, vector / vector.square().mean().sqrt()
    plan: dict[str, Any] = {"mapper": mapper, "prefix": PREFIX, "hidden": 10, "layers": 2}
    first = nn.Linear(len(vector), 10 if mapper == "mlp" else PREFIX * width)
    trained = dict(first.named_parameters("mapper.in"))
    if mapper == "mlp":
        trained |= (second := nn.Linear(10, PREFIX * width)).named_parameters("mapper.out")
        prefix = second(first(vector).tanh()).view(PREFIX, width)
    else:
        plan |= {"encoder": "clip", "tune_gpt2": True}
        trained["mapper.constants"] = nn.Parameter(torch.randn(PREFIX, width))
        states = torch.cat([first(vector).view(PREFIX, width), trained["mapper.constants"]])
        heads = max(count for count in range(1, 9) if width % count == 0)
        for at in range(2):
            layer = shaken(nn.TransformerEncoderLayer(width, heads, 2 * width, norm_first=True))
            trained |= mtmsg_reference.named(layer, f"mapper.layers.{at}")
            states = layer(states)
        prefix = states[PREFIX:]
        for part in ["h", "ln_f"]:
            layers = shaken(getattr(gpt2.transformer, part))
            trained |= layers.named_parameters(f"transformer.{part}")
    save(trained, {"system": "clipcap", "plan": plan}, folder)
    lead, *tokens = [it for text in [":", f" {CAPTION}", "\n"] for it in tokenizer.encode(text)]
    words = gpt2.transformer.wte(torch.tensor([lead, *tokens[:-1]]))
    logits = gpt2(inputs_embeds=torch.cat([prefix, words])[None]).logits[0]
    return outcome(picked(logits, tokens), trained) | {"vector": vector.tolist()}


def blip(picture: Path, tokenizer_folder: Path, folder: Path) -> dict[str, Any]:
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(tokenizer_folder)
    lead, end = len(tokenizer), tokenizer.convert_tokens_to_ids("[SEP]")
    text = {"hidden_size": 12, "intermediate_size": 20, "num_attention_heads": 3}
    text |= {"num_hidden_layers": 2, "vocab_size": lead + 2, "max_position_embeddings": 96}
    text |= {"bos_token_id": lead, "sep_token_id": end}
    config = transformers.BlipConfig(text_config=text, vision_config=TOWER)
    publish(network := shaken(transformers.BlipForConditionalGeneration(config)), folder)
    shutil.copy(tokenizer_folder / "tokenizer.json", folder)
    tokens = [*tokenizer.encode(CAPTION, add_special_tokens=False), end]
    pixels = levels(picture, TOWER["image_size"], *CLIP_LEVELS)
    logits = network(pixels, torch.tensor([[lead, *tokens[:-1]]])).logits[0]
    return outcome(picked(logits, tokens), dict(network.named_parameters()))


def write_fasttext(folder: Path) -> None:
    from gensim.models import fasttext

    words = [f"{CAPTION} café".split()] * 5
    model = fasttext.FastText(words, vector_size=6, min_count=1, bucket=100, seed=0, workers=1)
    folder.mkdir(parents=True, exist_ok=True)
    fasttext.save_facebook_model(model, str(folder / "words.bin"))
    model.wv.save_word2vec_format(str(folder / "words.vec"))
    expected = {word: model.wv[word].tolist() for word in ["cat", "café", "cafés", "猫", "zz"]}
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")


def write(root: Path, real: bool) -> None:
    fixtures, picture = root / "tests/fixtures", root / "assets/samples/cat.jpg"
    if real:
        tower: Any = transformers.SiglipVisionModel.from_pretrained(SIGLIP).eval()
        vector = [round(it, 5) for it in tower(levels(picture, 224)).pooler_output[0].tolist()]
        (fixtures / "real-siglip.json").write_text(json.dumps(vector) + "\n")
        return
    torch.manual_seed(0)
    tiny, scores, side = fixtures / "tiny/systems", fixtures / "tiny/scores", TOWER["image_size"]
    unused: dict[str, Any] = {"hidden_size": 4, "intermediate_size": 4, "num_attention_heads": 1}
    unused |= {"num_hidden_layers": 1, "vocab_size": 4, "bos_token_id": 0, "eos_token_id": 1}
    both: dict[str, Any] = {"text_config": unused, "vision_config": TOWER}
    siglip = shaken(transformers.SiglipModel(transformers.SiglipConfig(**both)))
    siglip.save_pretrained(tiny / "siglip-base-patch16-224")
    clip = shaken(transformers.CLIPModel(transformers.CLIPConfig(projection_dim=10, **both)))
    publish(clip, tiny / "clip-vit-base-patch32")
    with torch.no_grad():
        pooled = clip.vision_model(levels(picture, side, *CLIP_LEVELS)).pooler_output
        vectors = {
            "mlp": siglip.vision_model(levels(picture, side)).pooler_output[0],
            "transformer": clip.visual_projection(pooled)[0],
        }
    found = {name: clipcap(it, name, scores / "gpt2", tiny / name) for name, it in vectors.items()}
    found["blip"] = blip(picture, scores / "all-MiniLM-L6-v2", tiny / "blip-image-captioning-base")
    logprobs, trained, design, case = mtmsg_reference.run()
    save(trained, design, tiny / "mtmsg")
    found["mtmsg"] = outcome(logprobs, trained) | case
    (fixtures / "tiny-systems.json").write_text(json.dumps(found) + "\n")
    write_fasttext(fixtures / "tiny/fasttext")
