"""Compares adapters by blind ratings of their best captions, from 0 to 3.

    ratings.py write PICTURES.jsonl SPLIT RATED.jsonl NAME=ADAPTER... [--first PICTURES]
    ratings.py sheets RATED.jsonl FOLDER        contact sheets, each with its shuffled captions
    ratings.py merge RATED.jsonl ANSWERS.txt...     lines of a caption's code and its rating
    ratings.py report RATED.jsonl

`write` adds each adapter's first captions for the split's pictures to RATED.jsonl. Needs pillow.
"""

import argparse
import hashlib
import json
import random
import statistics
from collections import defaultdict
from pathlib import Path

from contact_sheets import PER_SHEET, write_sheets
from desktop import BINARY, measure
from tables import Row, read_table, write_table

MODES, SEED, SHOWN = ("humour", "sarcasm"), 0, 5
WORKS, RESAMPLES = 2, 10_000


def pictures_of(rows: list[Row]) -> list[Path]:
    return list(dict.fromkeys(row["image"] for row in rows))


def wording(row: Row) -> str:
    return f"#{row['hashtag']} {row['text']}" if row.get("hashtag") else row["text"]


def code(row: Row) -> str:
    """Tells nothing of the system or the rank, and is shared by systems that wrote the same."""
    return hashlib.sha256(f"{row['image'].name} {wording(row)}".encode()).hexdigest()[:7]


def write(table: Path, split: str, rated: Path, systems: list[str], first: int | None) -> None:
    pictures = pictures_of([row for row in read_table(table) if row["split"] == split])[:first]
    rows = read_table(rated) if rated.exists() else []
    for name, adapter in (system.split("=", 1) for system in systems):
        for mode in MODES:
            if any(
                (row["system"], row["split"], row["mode"]) == (name, split, mode) for row in rows
            ):
                continue
            flags = ["--mode", mode, "--adapter", adapter, "--seed", SEED, "-n", SHOWN, "--json"]
            for line in measure(BINARY, "caption", *pictures, *flags)[2].splitlines():
                found = json.loads(line)
                for place, caption in enumerate(found["captions"], 1):
                    about = {"image": Path(found["image"]), "split": split, "mode": mode}
                    words = {key: caption[key] for key in ("hashtag", "text") if caption[key]}
                    rows.append(about | words | {"system": name, "seed": SEED, "place": place})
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


def interval(by_picture: list[float]) -> str:
    """The mean in percent, and its 95% bootstrap interval over pictures."""
    draw, count = random.Random(0), len(by_picture)
    means = [statistics.fmean(draw.choices(by_picture, k=count)) for _ in range(RESAMPLES)]
    low, *_, high = statistics.quantiles(means, n=40)
    return f"{100 * statistics.fmean(by_picture):z.0f} ({100 * low:z.0f} to {100 * high:z.0f})"


def shares(ratings: list[int]) -> list[float]:
    """For one picture's list, best ranked first."""
    works = [rating >= WORKS for rating in ratings]
    return [works[0], statistics.fmean(works), any(works), ratings.count(0) / len(ratings)]


def report(rated: Path) -> None:
    lists: dict[tuple[str, str], dict[Path, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row in sorted(read_table(rated), key=lambda row: row["place"]):
        lists[row["mode"], row["system"]][row["image"]].append(row["score"])
    print("| Mode | Adapter | First works | Shown that work | Any shown works | Shown rated 0 |")
    print("|---|---|---|---|---|---|")
    for mode in MODES:
        systems = {name: found for (of, name), found in lists.items() if of == mode}
        pictures = sorted(set.intersection(*map(set, systems.values())))
        table = {name: [shares(found[at]) for at in pictures] for name, found in systems.items()}
        base, *others = table
        for name in others:
            pairs = zip(table[name], table[base], strict=True)
            gains = [[a - b for a, b in zip(*pair, strict=True)] for pair in pairs]
            table[f"{name} less {base}"] = gains
        for name, rows in table.items():
            cells = [interval(list(column)) for column in zip(*rows, strict=True)]
            print("|", " | ".join([mode.capitalize(), name, *cells]), "|")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    each = {work: commands.add_parser(work.__name__) for work in (write, sheets, merge, report)}
    each[write].add_argument("table", type=Path)
    each[write].add_argument("split")
    for work, command in each.items():
        command.add_argument("rated", type=Path)
        command.set_defaults(work=work)
    each[write].add_argument("systems", nargs="+")
    each[write].add_argument("--first", type=int)
    each[sheets].add_argument("folder", type=Path)
    each[merge].add_argument("answers", type=Path, nargs="+")
    arguments = vars(parser.parse_args())
    arguments.pop("work")(**arguments)
