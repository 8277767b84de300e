"""Remake tests/fixtures from PyTorch and Pillow.

usage: make_fixtures.py [pictures] [tiny] [training] [real] [tiny-writer] [real-writer]
                        [tiny-scores] [real-scores] [tiny-explain] [real-explain]
                        [tiny-objects] [real-objects] [tiny-systems] [real-systems]
                        [formats] [sharded]

With no part named, it makes them all.
"""

import hashlib
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import baseline_reference
import explain_reference
import larger_reference
import numpy as np
import perception_reference
import score_reference
import tiny_model
import training_reference
from PIL import Image, ImageCms, ImageOps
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


def write_formats() -> None:
    """AVIF, HEIC and a colour profile. Needs avifenc and heif-enc."""
    same = FIXTURES / "pictures"
    clean = Image.open(same / "clean.png").convert("RGB")
    with tempfile.TemporaryDirectory() as folder:

        def avif(picture: Image.Image, out: Path, *flags: str) -> None:
            picture.save(source := Path(folder, "source.png"))
            subprocess.run(["avifenc", "--min", "0", "--max", "4", *flags, source, out], check=True)

        avif(clean, same / "web.avif", "-y", "420", "-r", "limited", "--cicp", "1/13/1")
        avif(clean.rotate(-90, expand=True), same / "turned-10-bit.avif", "-d", "10", "--irot", "1")
        avif(ImageOps.mirror(clean), same / "mirrored.avif", "--imir", "1", "--cicp", "1/13/0")
        veiled = clean.convert("RGBA")
        veiled.paste((9, 9, 9, 0), (0, 0, 24, 32))
        avif(veiled, FIXTURES / "half-clear.avif")
        clean.resize((96, 64)).save(source := Path(folder, "source.png"))
        subprocess.run(["heif-enc", source, "-o", FIXTURES / "phone.heic"], check=True)

    # Red and blue change places, so that a reader which ignores the profile is far off.
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    profile = profile.replace(b"rXYZ", b"----").replace(b"bXYZ", b"rXYZ").replace(b"----", b"bXYZ")
    swapped = Image.merge("RGB", clean.split()[::-1])
    for ending in ["jpg", "png", "webp", "avif"]:
        swapped.save(same / f"profiled.{ending}", icc_profile=profile, quality=95)


def write_sharded() -> None:
    folder = FIXTURES / "tiny/sharded"
    tiny_model.write_sharded(folder)
    sample, mode, caption, _ = CASES[0]
    picture = f"assets/samples/{sample}.jpg"
    found = Reference(str(folder), None).case(ROOT / picture, mode, caption, None)
    row = {"picture": picture, "adapter": "none"} | found
    (FIXTURES / "sharded.jsonl").write_text(json.dumps(row, separators=(",", ":")) + "\n")


def main(parts: list[str]) -> None:
    if "pictures" in parts:
        write_pictures()
    if "formats" in parts:
        write_formats()
    if "sharded" in parts:
        write_sharded()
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
    ALL = "pictures formats sharded tiny training real tiny-writer real-writer"
    ALL += " tiny-scores real-scores"
    ALL += " tiny-explain real-explain tiny-objects real-objects tiny-systems real-systems"
    main(sys.argv[1:] or ALL.split())
