"""What `punchline score --writer best` must compute, and a tiny Llama to test it on."""

import json
import random
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from pytorch_reference import ASKS
from tiny_model import HASHTAGS, SENTENCES, make_tokenizer
from transformers import AutoModelForCausalLM, AutoTokenizer, LlamaConfig, LlamaForCausalLM

END = "<|im_end|>"
# Description, mode and caption.
CASES = [
    ("A raccoon peers out of a bin.", "humour", "Day 3: the bins still suspect nothing."),
    ("A small cup in a café", "sarcasm", "#blessed One whole sip, how generous 🚀"),
]


def chat(description: str, mode: str) -> str:
    user = f"<|im_start|>user\nPicture: {description}\n{ASKS[mode]}{END}"
    return f"{user}\n<|im_start|>assistant\nCaption:"


def cases(name: str, adapter: Path | None) -> list[dict[str, Any]]:
    tokenizer: Any = AutoTokenizer.from_pretrained(name)
    model: Any = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    if adapter:
        model = PeftModel.from_pretrained(model, adapter)
    found = []
    for description, mode, caption in CASES:
        first = len(tokenizer.encode(chat(description, mode), add_special_tokens=False))
        ids = tokenizer.encode(
            f"{chat(description, mode)} {caption}{END}", add_special_tokens=False
        )
        with torch.no_grad():
            odds = model.eval()(torch.tensor([ids])).logits[0, first - 1 : -1].log_softmax(-1)
        answer = ids[first:]
        tokens = [tokenizer.decode([one]) for one in answer]
        logprobs = [round(row[one].item(), 5) for row, one in zip(odds, answer, strict=True)]
        asked = {"description": description, "mode": mode, "caption": caption}
        found.append(asked | {"tokens": tokens, "logprobs": logprobs})
    return found


def teach(model: Any, tokenizer: Any) -> None:
    """Just enough that its sentences are about the description's subject."""
    optimiser = torch.optim.AdamW(model.parameters(), 3e-3)
    for _ in range(500):
        texts = []
        for mode in 6 * list(ASKS):
            description = random.choice(SENTENCES)
            alike = [other for other in SENTENCES if other[:5] == description[:5]]
            hashtag = f" #{random.choice(HASHTAGS)}" if mode == "sarcasm" else ""
            texts.append(f"{chat(description, mode)}{hashtag} {random.choice(alike)}{END}")
        rows = [torch.tensor(tokenizer.encode(text)) for text in texts]
        labels = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-100)
        model(input_ids=labels.clamp(min=0), labels=labels).loss.backward()
        optimiser.step()
        optimiser.zero_grad()


def write_tiny(folder: Path) -> None:
    """Writes `writer` and `writer-adapter`. Its embeddings are tied, like the real one's."""
    torch.manual_seed(0)
    random.seed(0)
    tokenizer = make_tokenizer(["<|im_start|>", END])
    sizes: dict[str, Any] = {
        "hidden_size": 44,
        "intermediate_size": 70,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "vocab_size": len(tokenizer),
        "rope_theta": 1300.0,
        "tie_word_embeddings": True,
    }
    model: Any = LlamaForCausalLM(LlamaConfig(**sizes))
    teach(model, tokenizer)
    model.to(torch.bfloat16).save_pretrained(folder / "writer")
    tokenizer.save_pretrained(folder / "writer")
    (folder / "writer/generation_config.json").unlink()

    lora = LoraConfig(r=2, target_modules=r".*layers\.1\..*_proj", init_lora_weights=False)
    get_peft_model(model.float(), lora).save_pretrained(str(folder / "writer-adapter"))
    (folder / "writer-adapter/README.md").unlink()
    config = folder / "writer-adapter/adapter_config.json"
    named = json.loads(config.read_text()) | {"base_model_name_or_path": "tests/tiny-writer"}
    config.write_text(json.dumps(named, indent=2) + "\n")
