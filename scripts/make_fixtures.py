"""Remake tests/fixtures from PyTorch and Pillow.

usage: make_fixtures.py [pictures] [tiny] [training] [real] [tiny-writer] [real-writer]
                        [tiny-scores] [real-scores] [tiny-explain] [real-explain]
                        [tiny-objects] [real-objects] [tiny-systems] [real-systems]

With no part named, it makes them all.
"""

import hashlib
import json
import sys
from pathlib import Path

import baseline_reference
import explain_reference
import larger_reference
import numpy as np
import perception_reference
import score_reference
import tiny_model
import training_reference
from PIL import Image, ImageOps
from pytorch_reference import Reference

ROOT = Path(__file__).resolve().parent.parent
FIXTURES = ROOT / "tests/fixtures"

# Sample picture, mode, caption, and the one token to explain if not all.
Case = tuple[str, str, str, int | None]
CASES: list[Case] = [
    ("raccoon", "humour", "Day 3: the bins still suspect nothing.", None),
    ("coffee", "sarcasm", "#blessed One whole sip, what a generous café.", None),
    ("rocket", "humour", "An <image> of my rent<end_of_utterance> 🚀", 4),
]


def write_parity(name: str, model: str, adapter: str) -> None:
    lines = []
    for used in [None, adapter]:
        reference = Reference(model, ROOT / used if used else None)
        for sample, mode, caption, token in CASES:
            picture = f"assets/samples/{sample}.jpg"
            found = reference.case(ROOT / picture, mode, caption, token)
            row = {"picture": picture, "adapter": used or "none"} | found
            lines.append(json.dumps(row, separators=(",", ":")) + "\n")
    (FIXTURES / f"{name}.jsonl").write_text("".join(lines))


def write_writer_parity(name: str, model: str, adapters: list[str]) -> None:
    rows = []
    for adapter in adapters:
        found = larger_reference.cases(model, None if adapter == "none" else ROOT / adapter)
        rows += [json.dumps({"writer-adapter": adapter} | case) + "\n" for case in found]
    (FIXTURES / f"{name}.jsonl").write_text("".join(rows))


def write_pictures() -> None:
    """Awkward files that all show `clean.png`, and checksums of Pillow's own resizing."""
    same = FIXTURES / "pictures"
    same.mkdir(parents=True, exist_ok=True)
    cat = Image.open(ROOT / "assets/samples/cat.jpg")
    clean = cat.resize((48, 32), Image.Resampling.LANCZOS)
    clean.save(same / "clean.png")
    for tag in range(2, 9):
        # Every orientation undoes itself, but for the two quarter turns.
        undo, exif = Image.Exif(), Image.Exif()
        undo[0x0112], exif[0x0112] = {6: 8, 8: 6}.get(tag, tag), tag
        stored = clean.copy()
        stored.info["exif"] = undo.tobytes()
        stored = ImageOps.exif_transpose(stored)
        for ending in ["jpg", "webp", "png"] if tag == 6 else ["jpg"]:
            stored.save(same / f"exif-{tag}.{ending}", exif=exif, quality=95)
    clean.save(same / "broken-exif.jpg", exif=b"Exif\0\0II*\0\xff\xff\xff\x7f", quality=95)
    clean.convert("CMYK").save(same / "cmyk.jpg", quality=95)
    clean.save(same / "progressive.JPEG", progressive=True, quality=95)
    clean.save(same / "really-a-webp.jpg", "WEBP", lossless=True)
    clean.save(same / "no-extension", "BMP")
    clean.save(same / "scan.tif")
    clean.save(same / "animated.gif", save_all=True, append_images=[ImageOps.invert(clean)])

    sums = []
    for size in [(512, 512), (60, 60), (451, 7), (1, 300)]:
        resized = np.asarray(cat.resize(size, Image.Resampling.LANCZOS))
        sums.append([*size, hashlib.sha256(resized.tobytes()).hexdigest()])
    (FIXTURES / "cat-resized.json").write_text(json.dumps(sums) + "\n")


def main(parts: list[str]) -> None:
    if "pictures" in parts:
        write_pictures()
    if "tiny" in parts:
        tiny_model.write(FIXTURES / "tiny")
        write_parity("tiny", str(FIXTURES / "tiny/model"), "tests/fixtures/tiny/adapter")
    if "training" in parts:
        tiny, samples = FIXTURES / "tiny/model", ROOT / "assets/samples"
        training_reference.write(tiny, samples, FIXTURES / "training")
    if "real" in parts:
        write_parity("real", "HuggingFaceTB/SmolVLM-500M-Instruct", "models/starter")
    if "tiny-writer" in parts:
        larger_reference.write_tiny(FIXTURES / "tiny")
        adapters = ["none", "tests/fixtures/tiny/writer-adapter"]
        write_writer_parity("tiny-writer", str(FIXTURES / "tiny/writer"), adapters)
    if "real-writer" in parts:
        write_writer_parity("real-writer", "HuggingFaceTB/SmolLM2-1.7B-Instruct", ["models/larger"])
    references = {"scores": score_reference, "explain": explain_reference}
    references |= {"objects": perception_reference, "systems": baseline_reference}
    for name, reference in references.items():
        for size in ["tiny", "real"]:
            if f"{size}-{name}" in parts:
                reference.write(ROOT, real=size == "real")


if __name__ == "__main__":
    ALL = "pictures tiny training real tiny-writer real-writer tiny-scores real-scores"
    ALL += " tiny-explain real-explain tiny-objects real-objects tiny-systems real-systems"
    main(sys.argv[1:] or ALL.split())
