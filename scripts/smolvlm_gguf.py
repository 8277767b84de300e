"""A published SmolVLM as the two GGUF files that llama.cpp serves."""

import json
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401 (it teaches NumPy bfloat16)
from safetensors.numpy import load_file

NORMAL, CONTROL = 1, 3


def describe_decoder(writer: Any, config: dict[str, Any], folder: Path) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    added = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    ids = tokenizer["model"]["vocab"] | added
    tokens = sorted(ids, key=lambda token: ids[token])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([CONTROL if token in added else NORMAL for token in tokens])
    merges = tokenizer["model"]["merges"]
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(ids["<|im_start|>"])
    writer.add_eos_token_id(ids["<end_of_utterance>"])
    template = json.loads((folder / "chat_template.json").read_text())
    writer.add_chat_template(template["chat_template"])


def describe_eye(writer: Any, config: dict[str, Any]) -> None:
    vision = config["vision_config"]
    writer.add_bool("clip.has_vision_encoder", True)
    writer.add_string("clip.projector_type", "idefics3")
    writer.add_bool("clip.use_gelu", True)
    for key, value in {
        "image_size": vision["image_size"],
        "preproc_image_size": vision["image_size"],
        "patch_size": vision["patch_size"],
        "embedding_length": vision["hidden_size"],
        "feed_forward_length": vision.get("intermediate_size", 3072),
        "block_count": vision.get("num_hidden_layers", 12),
        "attention.head_count": vision["num_attention_heads"],
        "projection_dim": config["text_config"]["hidden_size"],
        "projector.scale_factor": config["scale_factor"],
    }.items():
        writer.add_uint32(f"clip.vision.{key}", value)
    writer.add_float32("clip.vision.attention.layer_norm_epsilon", 1e-6)
    writer.add_array("clip.vision.image_mean", [0.5] * 3)
    writer.add_array("clip.vision.image_std", [0.5] * 3)


def write(folder: Path, decoder_file: Path, eye_file: Path) -> None:
    config = json.loads((folder / "config.json").read_text())
    text = config["text_config"]
    decoder, eye = gguf.GGUFWriter(decoder_file, "llama"), gguf.GGUFWriter(eye_file, "clip")
    describe_decoder(decoder, text, folder)
    describe_eye(eye, config)
    for name, tensor in load_file(folder / "model.safetensors").items():
        values, is_eye = tensor.astype("f4"), "vision_model" in name or "connector" in name
        if not is_eye and name.endswith(("q_proj.weight", "k_proj.weight")):
            # llama.cpp rotates neighbouring values, and transformers the two halves of a head.
            halves = values.reshape(-1, 2, text["head_dim"] // 2, values.shape[1])
            values = halves.swapaxes(1, 2).reshape(values.shape)
        names = gguf.get_tensor_name_map(
            gguf.MODEL_ARCH.MMPROJ if is_eye else gguf.MODEL_ARCH.LLAMA, 64
        )
        own = names.get_name(name.replace("text_model.", ""), (".weight", ".bias"))
        assert own, f"llama.cpp has no name for {name}"
        is_matrix = values.ndim == 2 and "position" not in name
        (eye if is_eye else decoder).add_tensor(own, values.astype("f2" if is_matrix else "f4"))
    for writer in [decoder, eye]:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
