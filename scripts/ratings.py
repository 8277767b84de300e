"""Blind ratings of captions, from 0 to 3.

    ratings.py add RATED.jsonl SPLIT OUTPUT.jsonl [--name NAME]
    ratings.py sheets RATED.jsonl FOLDER        contact sheets, each with its shuffled captions
    ratings.py merge RATED.jsonl ANSWERS.txt...     lines of a caption's code and its rating

OUTPUT.jsonl is what `punchline candidates` or `punchline caption --json` printed, and its paths
start at the current folder. A caption's system is NAME, or else its source. Needs pillow.
"""

import argparse
import hashlib
import json
from collections import defaultdict
from pathlib import Path

from contact_sheets import PER_SHEET, write_sheets
from tables import Row, read_table, wording, write_table


def pictures_of(rows: list[Row]) -> list[Path]:
    return list(dict.fromkeys(row["image"] for row in rows))


def code(row: Row) -> str:
    """Tells nothing of the system or the rank, and is shared by systems that wrote the same."""
    return hashlib.sha256(f"{row['image'].name} {wording(row)}".encode()).hexdigest()[:7]


def add(rated: Path, split: str, output: Path, name: str | None) -> None:
    rows = read_table(rated) if rated.exists() else []
    for found in map(json.loads, output.read_text(encoding="utf-8").splitlines()):
        about = {"image": Path(found["image"]).resolve(), "split": split, "mode": found["mode"]}
        for caption in found.get("captions", [found]) if found["mode"] != "plain" else []:
            words = {key: caption[key] for key in ("hashtag", "text") if caption[key]}
            origin = {key: found[key] for key in ("seed", "creativity") if key in found}
            origin |= {"system": name or caption["source"]}
            rows.append(about | words | origin | {"rank_score": round(caption["rank_score"], 4)})
    write_table(rated, rows)


def sheets(rated: Path, folder: Path) -> None:
    rows = [row for row in read_table(rated) if "score" not in row]
    pictures = pictures_of(rows)
    write_sheets(pictures, folder)
    pages = defaultdict(list)
    for number, picture in enumerate(pictures):
        # In the order of their codes, which is a shuffle.
        lines = sorted({f"{code(row)} {wording(row)}" for row in rows if row["image"] == picture})
        pages[number // PER_SHEET].append("\n".join([f"Picture {number:04}", *lines, ""]))
    for page, blocks in pages.items():
        (folder / f"{page:03}.txt").write_text("\n".join(blocks), encoding="utf-8")


def merge(rated: Path, answers: list[Path]) -> None:
    rows = read_table(rated)
    lines = [line.split() for path in answers for line in path.read_text().splitlines()]
    given, codes = {words[0]: words[1] for words in lines if words}, set(map(code, rows))
    if wrong := [key for key in given if key not in codes or given[key] not in list("0123")]:
        raise SystemExit(f"unknown codes, or ratings that are not 0 to 3: {wrong}")
    for row in rows:
        if code(row) in given:
            row["score"] = int(given[code(row)])
    write_table(rated, rows)
    print(f"{sum('score' not in row for row in rows)} captions are left to rate")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    each = {work: commands.add_parser(work.__name__) for work in (add, sheets, merge)}
    for work, command in each.items():
        command.add_argument("rated", type=Path)
        command.set_defaults(work=work)
    each[add].add_argument("split")
    each[add].add_argument("output", type=Path)
    each[add].add_argument("--name")
    each[sheets].add_argument("folder", type=Path)
    each[merge].add_argument("answers", type=Path, nargs="+")
    arguments = vars(parser.parse_args())
    arguments.pop("work")(**arguments)
