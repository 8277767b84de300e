"""The figures in docs/explaining.md that no command gives by itself.

usage: explain_quality.py sides valid|test [FLAG...]   each noun's map, on photos set side by side
       explain_quality.py speed ORACLE.py              against that script's two passes
"""

import importlib
import json
import random
import re
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from desktop import BINARY, ROOT, measure
from PIL import Image, ImageOps
from tables import read_table

NOUNS = ["dog", "cat", "bird", "monkey", "snake", "fish", "lizard", "butterfly", "spider", "bear"]
NOUNS += ["car", "truck", "boat", "train", "bus", "ship", "chair", "clock", "bottle", "building"]
PAIRS, SIDE = {"valid": 10, "test": 30}, 384


def photos() -> dict[str, list[Path]]:
    """ImageNet's, whose description begins with one of the nouns and has no other."""
    found: dict[str, list[Path]] = {noun: [] for noun in NOUNS}
    for row in read_table(ROOT / "data/teacher/captions.jsonl"):
        words = re.findall("[a-z]+", row["text"].lower())
        named = [noun for noun in NOUNS if noun in words]
        is_photo = row["mode"] == "plain" and re.fullmatch(r"n\d{8}", row["image"].stem)
        if is_photo and len(named) == 1 and named[0] in words[:6]:
            found[named[0]].append(row["image"])
    return found


def pairs(split: str) -> list[list[tuple[str, Path]]]:
    """No photo is in two pairs, of either split."""
    draw, left, chosen = random.Random(0), photos(), list[list[tuple[str, Path]]]()
    while len(chosen) < sum(PAIRS.values()):
        nouns = draw.sample([noun for noun in NOUNS if left[noun]], 2)
        chosen.append([(noun, left[noun].pop(draw.randrange(len(left[noun])))) for noun in nouns])
    return chosen[: PAIRS["valid"]] if split == "valid" else chosen[PAIRS["valid"] :]


def sides(split: str, flags: list[str]) -> None:
    shares = []
    for number, pair in enumerate(pairs(split)):
        halves = [ImageOps.fit(Image.open(path).convert("RGB"), (SIDE, SIDE)) for _, path in pair]
        # Half of the captions name the right-hand photo first, so that word order tells nothing.
        first, second = (noun for noun, _ in pair[:: -1 if number % 2 else 1])
        with tempfile.TemporaryDirectory() as folder:
            Image.fromarray(np.hstack([np.asarray(half) for half in halves])).save(
                picture := Path(folder) / "pair.png"
            )
            caption = f"--caption=When the {first} meets the {second}"
            command = [BINARY, "explain", picture, caption, "--method=gradcam", "--each-token"]
            found = json.loads(measure(*command, "--json", *flags)[2])
        for side, (noun, _) in enumerate(pair):
            own = found["each_token"][found["tokens"].index(f" {noun}")]["map"]
            weights = np.reshape(own["values"], (own["height"], 2, -1)).clip(0).sum((0, 2))
            shares.append(weights[side] / weights.sum())
        print(
            *(f"{noun} {share:.2f}" for (noun, _), share in zip(pair, shares[-2:], strict=True)),
            flush=True,
        )
    right = sum(share > 0.5 for share in shares)
    print(f"{right} of {len(shares)} on their own half, with {np.mean(shares):.0%} of the weight")


def speed(script: Path) -> None:
    sys.path.insert(0, str(script.parent))
    oracle: Any = importlib.import_module(script.stem)
    picture, load = str(ROOT / "assets/samples/raccoon.jpg"), oracle.load
    marks: list[float] = []

    def loaded(*arguments: Any) -> Any:
        model = load(*arguments)
        marks.append(time.monotonic())
        return model

    oracle.load = loaded
    for _ in range(3):
        ours = json.loads(measure(BINARY, "bench", picture, "--explain", "--runs=1", "--json")[2])
        oracle.explain(picture, ours["caption"], "humour", None)
        theirs = time.monotonic() - marks[-1]
        print(
            f"{ours['tokens']} tokens: {ours['explain_s']:.2f} s against {theirs:.2f} s", flush=True
        )


if __name__ == "__main__":
    sides(sys.argv[2], sys.argv[3:]) if sys.argv[1] == "sides" else speed(Path(sys.argv[2]))
