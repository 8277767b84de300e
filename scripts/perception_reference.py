"""DETR in PyTorch, and tiny networks for the tests of perception."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
import transformers
from onnx import TensorProto, helper, numpy_helper
from PIL import Image
from safetensors.torch import load_file

REAL = "facebook/detr-resnet-50"
# The fixture keeps one of a state's values in this many.
STRIDE = 16
# The tiny reader takes a block of each colour for this character.
LETTERS = {"7": (1, 0, 0), "a": (0, 1, 0), "'": (0, 0, 1), " ": (0, 0, 0)}


def save_graph(path: Path, nodes: list[Any], weights: dict[str, Any], rank: int) -> None:
    def port(name: str, shape: list[Any]) -> Any:
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

    ports = [port("x", [1, 3, "height", "width"])], [port("y", [None] * rank)]
    values = [
        numpy_helper.from_array(np.array(it, np.float32), name) for name, it in weights.items()
    ]
    graph = helper.make_graph(nodes, path.stem, *ports, values)
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]), path)


def write_tiny_graphs(folder: Path) -> None:
    """Whatever is not white is text, colours are characters, and a red picture is unsafe."""
    node = helper.make_node
    mix = node("Conv", ["x", "w", "b"], ["mixed"], kernel_shape=[1, 1])
    weights: dict[str, Any] = {"w": np.full((1, 3, 1, 1), -8), "b": [16]}
    nodes = [mix, node("Sigmoid", ["mixed"], ["y"])]
    save_graph(folder / "PP-OCRv6_small_det_onnx/inference.onnx", nodes, weights, 4)

    colours = np.array([(1, 1, 1), *LETTERS.values()])[:, ::-1] * 2 - 1
    weights = {"w": 20 * colours[:, :, None, None], "b": [-1, 0, 0, 0, 0]}
    nodes = [
        mix,
        node("MaxPool", ["mixed"], ["steps"], kernel_shape=[48, 8], strides=[48, 8]),
        node("ReduceMean", ["steps"], ["row"], axes=[2], keepdims=0),
        node("Transpose", ["row"], ["logits"], perm=[0, 2, 1]),
        node("Softmax", ["logits"], ["y"], axis=2),
    ]
    save_graph(reader := folder / "PP-OCRv6_small_rec_onnx/inference.onnx", nodes, weights, 3)
    listed = "".join(f"  - '{it}'\n" for it in ["7", "a", "''"])
    reader.with_suffix(".yml").write_text(f"PostProcess:\n  character_dict:\n{listed}")

    weights = {"w": np.reshape([[0, 1, 0], [1, 0, 0]], (2, 3, 1, 1)), "b": [1, 0]}
    nodes = [mix, node("ReduceMean", ["mixed"], ["y"], axes=[2, 3], keepdims=0)]
    save_graph(folder / "classifier/model.onnx", nodes, weights, 2)
    labels = {"id2label": {0: "normal", 1: "NSFW"}}
    (folder / "classifier/config.json").write_text(json.dumps(labels) + "\n")
    levels = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3, "size": {"height": 6, "width": 8}}
    (folder / "classifier/preprocessor_config.json").write_text(json.dumps(levels) + "\n")


def write_tiny_detr(folder: Path) -> None:
    torch.manual_seed(0)
    stages: dict[str, Any] = {"hidden_sizes": [8, 8, 12, 20], "depths": [1, 1, 1, 1]}
    backbone = transformers.ResNetConfig(embedding_size=4, **stages | {"out_features": ["stage4"]})
    sizes: dict[str, Any] = {"d_model": 24, "num_queries": 6, "id2label": {0: "cat", 1: "cup"}}
    for side, heads in {"encoder": 2, "decoder": 3}.items():
        sizes |= {f"{side}_layers": 2, f"{side}_ffn_dim": 10 * heads}
        sizes |= {f"{side}_attention_heads": heads}
    config = transformers.DetrConfig(backbone_config=backbone, **sizes)
    network: Any = transformers.DetrForObjectDetection(config)
    for values in network.state_dict().values():
        if values.is_floating_point():
            values += 0.2 * torch.randn_like(values)
    # So that it is sure of its objects, whatever the picture.
    network.class_labels_classifier.bias.data[1] += 7
    network.save_pretrained(folder)
    assert "model.input_projection.weight" in load_file(folder / "model.safetensors")


@torch.no_grad()
def answers(place: str, picture: Path) -> list[dict[str, Any]]:
    """Resized by Lanczos, as Punchline does. The likeliest come first."""
    network: Any = transformers.DetrForObjectDetection.from_pretrained(place).eval()
    pixels = Image.open(picture).convert("RGB")
    scale = min(800 / min(pixels.size), 1333 / max(pixels.size))
    size = round(pixels.width * scale), round(pixels.height * scale)
    levels = np.asarray(pixels.resize(size, Image.Resampling.LANCZOS)) / 255
    levels = (levels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    found = network(torch.tensor(levels).float().permute(2, 0, 1)[None])
    odds, classes = found.logits[0].softmax(-1)[:, :-1].max(-1)
    centres, sides = found.pred_boxes[0].split(2, -1)
    boxes = torch.cat([centres - sides / 2, centres + sides / 2], -1).clamp(0, 1)
    return [
        {
            "label": network.config.id2label[int(classes[query])],
            "confidence": round(float(odds[query]), 6),
            "box": [round(edge, 6) for edge in boxes[query].tolist()],
            "features": [
                round(it, 5) for it in found.last_hidden_state[0, query, ::STRIDE].tolist()
            ],
        }
        for query in odds.argsort(descending=True)[:6]
    ]


def write(root: Path, real: bool) -> None:
    tiny = root / "tests/fixtures/tiny/perception"
    if not real:
        write_tiny_graphs(tiny)
        write_tiny_detr(tiny / "detr-resnet-50")
    found = answers(
        REAL if real else str(tiny / "detr-resnet-50"), root / "assets/samples/coffee.jpg"
    )
    name = f"tests/fixtures/{'real' if real else 'tiny'}-objects.json"
    (root / name).write_text(json.dumps(found) + "\n")
