"""A SmolVLM of a few hundred kilobytes with an adapter, for tests that must not download."""

import itertools
import json
import random
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from pytorch_reference import ASKS, END, chat
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import Idefics3Config, Idefics3ForConditionalGeneration, PreTrainedTokenizerFast

SPECIAL = ["<|im_start|>", "<fake_token_around_image>", "<global-img>", "<image>", END]
PICTURE_TOKENS = 25
SENTENCES = [
    " ".join(parts)
    for parts in itertools.product(
        ["The cat", "My boss", "Local dog", "This rocket", "A raccoon", "Our landlord"],
        ["ignores", "has eaten", "will sell", "regrets", "found", "is hiding"],
        ["the rent.", "your lunch.", "every plan.", "my keys.", "all hope.", "that email."],
    )
]
HASHTAGS = ["blessed", "thanks", "mondays", "winning"]


def make_tokenizer(special: list[str]) -> Any:
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=390,
        special_tokens=special,
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
    )
    prompts = [f"User: Assistant: {ask}" for ask in ASKS.values()]
    tagged = [f" #{tag}" for tag in HASHTAGS]
    tokenizer.train_from_iterator([f" {s}" for s in SENTENCES] + 99 * (prompts + tagged), trainer)
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, extra_special_tokens=special)


def make_model(tokenizer: Any) -> Any:
    """Sizes are awkward on purpose: none is a round number of any kernel's blocks."""
    vision = {
        "hidden_size": 36,
        "intermediate_size": 50,
        "num_hidden_layers": 5,
        "num_attention_heads": 3,
        "image_size": 60,
        "patch_size": 6,
    }
    text = {
        "model_type": "llama",
        "hidden_size": 54,
        "intermediate_size": 90,
        "num_hidden_layers": 3,
        "num_attention_heads": 6,
        "num_key_value_heads": 2,
        "head_dim": 12,
        "vocab_size": len(tokenizer),
        "rope_theta": 500.0,
        "pad_token_id": None,
    }
    settings: dict[str, Any] = {
        "vision_config": vision,
        "text_config": text,
        "scale_factor": 2,
        "image_token_id": tokenizer.convert_tokens_to_ids("<image>"),
        "pad_token_id": None,
        "tie_word_embeddings": False,
    }
    model: Any = Idefics3ForConditionalGeneration(Idefics3Config(**settings))
    with torch.no_grad():
        # The usual small weights give even attention, and biases of zero would hide a lost one.
        for name, weights in model.model.vision_model.named_parameters():
            weights += torch.randn_like(weights) * (0.25 if "q_proj" in name else 0.1)
        model.model.vision_model.embeddings.position_embedding.weight[[3, 47, 90]] *= 300  # sinks
    return model


def teach(model: Any, tokenizer: Any) -> None:
    """Just enough that it ends its sentences, with a hashtag first in sarcasm."""
    optimiser = torch.optim.AdamW(
        [*model.model.text_model.parameters(), *model.lm_head.parameters()], 4e-3
    )
    for _ in range(300):
        texts = []
        for mode in 6 * list(ASKS):
            hashtag = f" #{random.choice(HASHTAGS)}" if mode == "sarcasm" else ""
            texts.append(f"{chat(PICTURE_TOKENS, mode)}{hashtag} {random.choice(SENTENCES)}{END}")
        rows = [torch.tensor(tokenizer.encode(text)) for text in texts]
        labels = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-100)
        pixels = torch.rand(len(rows), 1, 3, 60, 60) * 2 - 1
        model(input_ids=labels.clamp(min=0), pixel_values=pixels, labels=labels).loss.backward()
        optimiser.step()
        optimiser.zero_grad()


def write(folder: Path) -> None:
    """Writes `model` and `adapter` under `folder`."""
    torch.manual_seed(0)
    random.seed(0)
    tokenizer = make_tokenizer(SPECIAL)
    model = make_model(tokenizer)
    teach(model, tokenizer)
    model.to(torch.bfloat16).save_pretrained(folder / "model")
    tokenizer.save_pretrained(folder / "model")
    (folder / "model/generation_config.json").unlink()

    lora = LoraConfig(
        r=3,
        lora_alpha=2,
        target_modules=r".*(text_model\.layers\.[12]\..*_proj|layers\.4\.mlp\.fc1|\.proj)",
        rank_pattern={"down_proj": 2},
        alpha_pattern={"v_proj": 5},
        use_rslora=True,
    )
    adapted = get_peft_model(model.float(), lora)
    with torch.no_grad():
        for name, weights in adapted.named_parameters():
            if "lora_B" in name:
                weights.normal_(std=0.05)
    adapted.save_pretrained(str(folder / "adapter"))
    (folder / "adapter/README.md").unlink()
    config = folder / "adapter/adapter_config.json"
    named = json.loads(config.read_text()) | {"base_model_name_or_path": "tests/tiny"}
    config.write_text(json.dumps(named, indent=2) + "\n")


def write_sharded(folder: Path) -> None:
    """With what sets the 2.2B models apart: shards, heads of 72, and patches that leave a rim."""
    torch.manual_seed(0)
    tokenizer = make_tokenizer(SPECIAL)
    config = make_model(tokenizer).config
    vision = {"hidden_size": 72, "num_attention_heads": 1, "image_size": 90, "patch_size": 14}
    config.vision_config.update(vision | {"num_hidden_layers": 4})
    config.text_config.update({"num_key_value_heads": 6, "num_hidden_layers": 1})
    config.scale_factor = 3
    model: Any = Idefics3ForConditionalGeneration(config)
    with torch.no_grad():
        for weights in model.parameters():
            weights += torch.randn_like(weights) * 0.1
    model.to(torch.bfloat16).save_pretrained(folder, max_shard_size="250KB")
    tokenizer.save_pretrained(folder)
    (folder / "generation_config.json").unlink()
