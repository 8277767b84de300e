"""The emotion head's training table, and its accuracy. models/emotion/README.md has the figures.

usage: emotion_set.py table GOEMOTIONS OUT.jsonl
       emotion_set.py test GOEMOTIONS [FLAG...]
"""

import json
import sys
import tempfile
from pathlib import Path

from desktop import BINARY, ROOT, measure
from tables import Row, write_table


def comments(folder: Path, split: str) -> list[Row]:
    """Those whose labels fall in one of the seven classes."""
    names, rows = (folder / "labels.txt").read_text().split(), []
    for line in (folder / f"{split}.tsv").read_text(encoding="utf-8").split("\n")[:-1]:
        text, classes, _ = line.split("\t")
        text = text.replace("[NAME]", "Sam").replace("[RELIGION]", "Christian")
        if len(own := set(classes.split(","))) == 1:
            rows.append({"text": text, "emotion": names[int(own.pop())]})
    return rows


def test(rows: list[Row], flags: list[str]) -> None:
    """Each class's comments are measured as a data set, which gives its row of the confusions."""
    given = {}
    for name in sorted({row["emotion"] for row in rows}):
        own = [
            row | {"image": ROOT / "assets/samples/cat.jpg"}
            for row in rows
            if row["emotion"] == name
        ]
        with tempfile.TemporaryDirectory() as folder:
            write_table(table := Path(folder) / "captions.jsonl", own)
            command = [BINARY, "dataset", "stats", table, "--language", "-n", len(own), "--json"]
            found = json.loads(measure(*command, *flags)[2])["language"]
        given[name] = {it: share * found["captions"] for it, share in found["emotions"].items()}
    count, scores = sum(sum(row.values()) for row in given.values()), []
    for name, row in given.items():
        true, said = sum(row.values()), sum(other[name] for other in given.values())
        scores.append(2 * row[name] / (true + said))
        print(f"{name}: F1 {scores[-1]:.2f}, {true / count:.1%} true and {said / count:.1%} said")
    right = sum(row[name] for name, row in given.items())
    print(f"{count:.0f} comments: accuracy {right / count:.1%}, macro F1 {sum(scores) / 7:.2f}")


if __name__ == "__main__":
    if sys.argv[1] == "table":
        (out := Path(sys.argv[3])).parent.mkdir(parents=True, exist_ok=True)
        out.write_text(
            "".join(json.dumps(row) + "\n" for row in comments(Path(sys.argv[2]), "train"))
        )
    else:
        test(comments(Path(sys.argv[2]), "test"), sys.argv[3:])
