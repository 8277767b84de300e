"""Times `study report` on the paper's study and on ten times its size, with made-up ratings.

usage: study_speed.py [HOME]     HOME keeps the two studies, to look at in the window
"""

import json
import os
import random
import statistics
import sys
import tempfile
import zlib
from pathlib import Path
from typing import Any

from desktop import BINARY, measure
from PIL import Image
from tables import write_table

SYSTEMS, RATERS, ROUNDS = 6, 5, 5


def study(*arguments: object) -> float:
    return measure(BINARY, "study", *arguments)[0]


def answer_pack(pack: Path, results: Path, draw: random.Random) -> None:
    """A caption's first word says how good it is."""
    booklet = json.loads(pack.read_text().splitlines()[1])["booklet"]
    answers: list[dict[str, Any]] = []
    for page, shown in enumerate(booklet["pages"]):
        for criterion in range(len(booklet["protocol"]["criteria"])):
            felt = draw.gauss(1.7 + 0.5 * int(shown["captions"][0]["text"].split()[0]), 0.8)
            reply = {"rating": [criterion, min(5, max(1, round(felt)))]}
            times = {"at_ms": 0, "spent_ms": draw.randrange(500, 4000), "replaces": []}
            answers.append({"id": len(answers), "page": page, "reply": reply} | times)
    body = json.dumps({"study": booklet["study"], "rater": booklet["rater"], "answers": answers})
    heading = {"punchline": "results", "version": 1, "crc32": zlib.crc32(body.encode())}
    results.write_text(f"{json.dumps(heading)}\n{body}\n")


def time_reports(home: Path, pictures: int) -> None:
    name, draw, rows = f"{pictures}-pictures", random.Random(0), []
    for number in range(pictures):
        image = home / f"{number}.png"
        Image.new("RGB", (32, 32), (number % 256, number // 256, 0)).save(image)
        for system in range(SYSTEMS):
            rows.append({"image": image, "text": f"{system} is its worth", "system": f"S{system}"})
    write_table(table := home / "table.jsonl", rows)
    study("new", name, "--pictures", table, "-n", pictures, "--system=own", "--protocol=paper")
    for rater in range(RATERS):
        study("pack", name, f"--rater=R{rater}", "--out", pack := home / "pack.punchpack")
        answer_pack(pack, home / f"{rater}.punchresults", draw)
    merging = study("merge", name, home)
    study("export", name, "--out", sheet := home / "ratings.csv")
    own, from_sheet = (
        statistics.median(study("report", source, "--json") for _ in range(ROUNDS))
        for source in [name, sheet]
    )
    print(f"{name}: merge {merging:.2f} s, report {own:.2f} s, from CSV {from_sheet:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PUNCHLINE_HOME"] = home = sys.argv[1] if sys.argv[1:] else folder
        for size in [200, 2000]:
            time_reports(Path(home), size)
