"""The trainer's speed and memory beside PyTorch's, and the opening of a table of HIC's size.

usage: training_speed.py TABLE.jsonl --pytorch TRAIN.py [--pictures 16] [--rounds 2]

TRAIN.py takes the table, a folder, `--cache` and `--limit`, does the default recipe's work for one
epoch in f32, and prints "N caption tokens/s". Both sides have their features cached.
"""

import argparse
import json
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

from desktop import BINARY, ROOT, measure
from tables import read_table, write_table

ROWS, PICTURES = 2_900_000, 54_000


def open_large_table(folder: Path) -> None:
    (folder / "images").mkdir(parents=True)
    small = ROOT / "tests/fixtures/pictures/progressive.JPEG"
    for number in range(PICTURES):
        shutil.copyfile(small, folder / f"images/meme_{number}.jpg")
    with (folder / "oxford_hic_data.csv").open("w") as table:
        table.write("image_id,caption,funny_score\n")
        for row in range(ROWS):
            text = f"When row {row} of the table, of all rows,\nturns out to be the funny one"
            table.write(f'meme_{row * 7919 % PICTURES},"{text}","{row % 5000:,}"\n')
    seconds, gigabytes, printed = measure(BINARY, "dataset", "stats", folder, "--json")
    found = json.loads(printed)
    assert (found["captions"], found["pictures"]) == (ROWS, PICTURES)
    print(
        f"{ROWS:,} rows on {PICTURES:,} pictures: {seconds:.1f} s, {gigabytes:.2f} GB", flush=True
    )


def main(table: Path, pytorch: Path, pictures: int, rounds: int, work: Path) -> None:
    open_large_table(work / "large")
    os.environ["PUNCHLINE_HOME"] = str(work)
    recipe = work / "recipe.toml"
    recipe.write_text(
        f"data.max_pictures = {pictures}\nschedule.epochs = 1\n"
        "validation = { every = 1000, max_pictures = 1, samples = 0 }\n"
    )
    # Validation is not timed, so the peer is given one held-out picture too.
    rows = read_table(table)
    held_out = next(row["image"] for row in rows if row["split"] == "valid")
    rows = [row for row in rows if row["split"] == "train" or row["image"] == held_out]
    part = work / "part.jsonl"
    write_table(part, rows)

    def peer() -> tuple[float, float]:
        flags = ["--cache", work / "peer-features", "--limit", pictures]
        _, gigabytes, printed = measure(sys.executable, pytorch, part, work / "peer", *flags)
        return float(re.findall(r"(\d+) caption tokens/s", printed)[-1]), gigabytes

    def ours(precision: str) -> tuple[float, float]:
        flags = ["--data", part, "--device=cpu", "--precision", precision, "--json"]
        _, gigabytes, printed = measure(BINARY, "train", recipe, *flags)
        return json.loads(printed)["tokens_per_second"], gigabytes

    peer()  # Fills its cache, which its clock would include.
    for _ in range(rounds):
        found = {"PyTorch f32": peer(), "fast": ours("fast"), "exact": ours("exact")}
        for name, (speed, gigabytes) in found.items():
            ratio = speed / found["PyTorch f32"][0]
            print(f"{name}: {speed:.0f} tokens/s ({ratio:.2f}x), {gigabytes:.2f} GB", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--pytorch", type=Path, required=True)
    parser.add_argument("--pictures", type=int, default=16)
    parser.add_argument("--rounds", type=int, default=2)
    with tempfile.TemporaryDirectory() as folder:
        main(**vars(parser.parse_args()), work=Path(folder))
