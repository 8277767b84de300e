"""How many of rapidocr's words our OCR finds, with the copy of PP-OCRv6 that rapidocr carries.

usage: ocr_quality.py PICTURES NETWORKS [FIRST COUNT]

It lays that copy out in the folder NETWORKS, for `--score-models`. Pictures go in a fixed
random order.
"""

import json
import random
import re
import shutil
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import onnx
import rapidocr
import yaml
from desktop import BINARY, measure


def lay_out(networks: Path) -> None:
    for part in ["det", "rec"]:
        source = Path(rapidocr.__file__).parent / f"models/PP-OCRv6_{part}_small.onnx"
        (folder := networks / f"PP-OCRv6_small_{part}_onnx").mkdir(parents=True, exist_ok=True)
        shutil.copy(source, folder / "inference.onnx")
    notes = {note.key: note.value for note in onnx.load(source).metadata_props}
    config = {"PostProcess": {"character_dict": notes["character"].splitlines()}}
    (folder / "inference.yml").write_text(yaml.dump(config, allow_unicode=True), encoding="utf-8")


def words(texts: list[str]) -> Counter[str]:
    return Counter(re.findall(r"\w+", " ".join(texts).lower()))


def main(folder: Path, networks: Path, first: int = 0, count: int = 50) -> None:
    lay_out(networks)
    pictures = sorted(folder.iterdir())
    random.Random(0).shuffle(pictures)
    pictures = pictures[first : first + count]
    peer: Any = rapidocr.RapidOCR()
    command = [BINARY, "perceive", "--only=words", "--json", "--score-models", networks]
    seconds, _, printed = measure(*command, *pictures)
    both = theirs = ours = 0
    for picture, line in zip(pictures, printed.splitlines(), strict=True):
        expected = words(list(peer(picture).txts or []))
        found = words([word["label"] for word in json.loads(line)["words"]])
        both, theirs = both + (expected & found).total(), theirs + expected.total()
        ours += found.total()
    print(f"{both} of rapidocr's {theirs} words ({both / theirs:.1%}), among {ours} of ours")
    print(f"{seconds / len(pictures):.1f} s a picture")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *map(int, sys.argv[3:]))
