"""What the trainer must compute, from PyTorch and PEFT: the losses, and a few steps of LoRA.

Every caption is a sequence of its own here, so the product's packed tree is checked too.
"""

import json
import math
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from pytorch_reference import END, chat, tile
from safetensors.torch import save_file
from transformers import AutoModelForImageTextToText, AutoTokenizer

KERNELS: list[dict[str, Any]] = [
    {"kernel": "none"},
    {"kernel": "linear", "gamma": 1.5},
    {"kernel": "gaussian", "beta": 3.0},
    {"kernel": "sigmoid", "alpha": 6.0},
    {"kernel": "sigmoid", "alpha": 2.0},
]
# Two begin alike, so that they share nodes in a tree.
CAPTIONS = {
    "raccoon.jpg": [
        ("humour", "A raccoon found my keys."),
        ("humour", "A raccoon is hiding the rent, café and all."),
        ("sarcasm", "#blessed Our landlord regrets that email."),
    ],
    "coffee.jpg": [("sarcasm", "#mondays My boss has eaten all hope."), ("humour", "Hot!")],
}
RECIPE = """
[data]
valid_fraction = 0
[lora]
rank = 3
alpha = 5
layers = 2
[optimiser]
learning_rate = 0.01
beta1 = 0.8
beta2 = 0.95
weight_decay = 0.1
clip = 0.5
[schedule]
epochs = 4
pictures_per_step = 2
warm_up_steps = 2
[machine]
device = "cpu"
precision = "exact"
"""


def losses(logits: torch.Tensor, targets: torch.Tensor, loss: dict[str, Any]) -> torch.Tensor:
    """Of each token of one caption."""
    j = torch.arange(1, len(targets) + 1, dtype=logits.dtype)
    weight = {
        "none": 0 * j,
        "linear": loss.get("gamma", 0) * j / len(j),
        "gaussian": 1 - torch.exp(-((j / loss.get("beta", 1)) ** 2)),
        "sigmoid": 2 / (1 + torch.exp(-j / loss.get("alpha", 1))) - 1,
    }[loss["kernel"]]
    wrong = 1 - torch.nn.functional.one_hot(targets, logits.shape[1])
    penalty = -(wrong * torch.log(1 - logits.softmax(1).clamp(max=1 - 1e-6))).sum(1)
    return torch.nn.functional.cross_entropy(logits, targets, reduction="none") + weight * penalty


def loss_cases() -> dict[str, Any]:
    logits = (torch.randn(7, 19) * 4).round(decimals=2).double()
    targets = torch.randint(19, (7,))
    # Sure and right, sure and wrong, and so sure and wrong that the clamp holds.
    logits[1, targets[1]], logits[3, targets[3] - 1], logits[5, targets[5] - 1] = 30, 14, 90
    cases = []
    for loss in KERNELS:
        mean = losses(logits.requires_grad_(), targets, loss).mean()
        (slopes,) = torch.autograd.grad(mean, logits)
        gradient = [round(value, 8) for value in slopes.flatten().tolist()]
        cases.append({"loss": loss, "mean": mean.item(), "gradient": gradient})
    flat = [round(value, 2) for value in logits.flatten().tolist()]
    return {"logits": flat, "targets": targets.tolist(), "cases": cases}


def picture_losses(model: Any, tokenizer: Any, path: Path) -> torch.Tensor:
    config = model.config
    side = config.vision_config.image_size
    count = (side // config.vision_config.patch_size // config.scale_factor) ** 2
    found = []
    for mode, text in CAPTIONS[path.name]:
        prompt = tokenizer.encode(chat(count, mode), add_special_tokens=False)
        answer = tokenizer.encode(f" {text}{END}", add_special_tokens=False)
        ids = torch.tensor([prompt + answer[:-1]])
        logits = model(input_ids=ids, pixel_values=tile(path, side)).logits[0, len(prompt) - 1 :]
        found.append(losses(logits, torch.tensor(answer), {"kernel": "sigmoid", "alpha": 6.0}))
    return torch.cat(found)


def write(tiny: Path, samples: Path, folder: Path) -> None:
    """Writes the adapter to start from, the first step's gradients, and the last step's weights."""
    torch.manual_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(tiny)
    base = AutoModelForImageTextToText.from_pretrained(tiny, dtype=torch.float32)
    lora = LoraConfig(r=3, lora_alpha=5, target_modules=r".*text_model\.layers\.[12]\..*_proj")
    model = get_peft_model(base, lora)
    assert isinstance(model, PeftModel)
    weights = {n.replace(".default", ""): p for n, p in model.named_parameters() if p.requires_grad}
    for name, matrix in weights.items():
        if "lora_B" in name:
            torch.nn.init.normal_(matrix, std=0.05)
    folder.mkdir(exist_ok=True)
    save_file({n: p.detach() for n, p in weights.items()}, folder / "adapter_model.safetensors")
    (folder / "adapter_config.json").write_text('{"peft_type": "LORA", "r": 3, "lora_alpha": 5}\n')

    optimiser = torch.optim.AdamW(weights.values(), betas=(0.8, 0.95), weight_decay=0.1)
    tensors, steps = {}, []
    for step in range(4):
        each = [picture_losses(model, tokenizer, samples / name) for name in CAPTIONS]
        torch.stack([found.mean() for found in each]).mean().backward()
        if step == 0:
            tensors = {
                f"gradient/{n}": p.grad.clone() for n, p in weights.items() if p.grad is not None
            }
        length = torch.nn.utils.clip_grad_norm_(weights.values(), 0.5)
        rate = 0.01 * min(1, (step + 1) / 2) * (1 + math.cos(math.pi * step / 4)) / 2
        optimiser.param_groups[0]["lr"] = rate
        optimiser.step()
        optimiser.zero_grad()
        steps.append({"loss": torch.cat(each).mean().item(), "gradient_norm": length.item()})
    tensors |= {f"weights/{name}": matrix.detach() for name, matrix in weights.items()}
    save_file(tensors, folder / "expected.safetensors")
    (folder / "expected.json").write_text(json.dumps({"steps": steps} | loss_cases()) + "\n")

    rows = [
        {"image": f"../../../assets/samples/{name}", "mode": mode, "text": text}
        for name, captions in CAPTIONS.items()
        for mode, text in captions
    ]
    (folder / "captions.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    sources = '[model]\nbase = "../tiny/model"\nstart_from = "."'
    (folder / "recipe.toml").write_text(sources + RECIPE.replace("[data]", '[data]\npath = "."'))
