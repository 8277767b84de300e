"""A Q8_0 GGUF of the default model's decoder with random weights, for timing llama.cpp."""

from pathlib import Path

import gguf
import numpy as np

LAYERS, WIDTH, INNER, HEADS, KEY_HEADS, VOCABULARY = 32, 960, 2560, 15, 5, 49280


def write(path: Path) -> None:
    head = WIDTH // HEADS
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(LAYERS)
    writer.add_context_length(8192)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(INNER)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(KEY_HEADS)
    writer.add_rope_dimension_count(head)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_vocab_size(VOCABULARY)
    writer.add_tokenizer_model("no_vocab")

    matrices = {"token_embd": (VOCABULARY, WIDTH), "output": (VOCABULARY, WIDTH)}
    gains = ["output_norm"]
    for block in (f"blk.{index}" for index in range(LAYERS)):
        gains += [f"{block}.attn_norm", f"{block}.ffn_norm"]
        matrices |= {f"{block}.attn_{name}": (WIDTH, WIDTH) for name in ["q", "output"]}
        matrices |= {f"{block}.attn_{name}": (KEY_HEADS * head, WIDTH) for name in "kv"}
        matrices |= {f"{block}.ffn_{name}": (INNER, WIDTH) for name in ["gate", "up"]}
        matrices[f"{block}.ffn_down"] = (WIDTH, INNER)

    random, kind = np.random.default_rng(0), gguf.GGMLQuantizationType.Q8_0
    for name, shape in matrices.items():
        values = random.standard_normal(shape, dtype=np.float32) * 0.02
        writer.add_tensor(f"{name}.weight", gguf.quantize(values, kind), raw_dtype=kind)
    for name in gains:
        writer.add_tensor(f"{name}.weight", np.ones(WIDTH, dtype=np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
