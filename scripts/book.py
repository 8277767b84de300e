"""Makes the joke book from the teacher set's training pictures and a label for each of their lines.

    book.py list TEACHER.jsonl BOOK.jsonl                 the numbered lines that have no label yet
    book.py add TEACHER.jsonl BOOK.jsonl LABELS.txt...    lines such as: 17 3 cat, wet|soak|bath

models/book/README.md says what a label means. The book keeps the labels that it has.
"""

import argparse
import json
import re
from collections import defaultdict
from pathlib import Path

from tables import Row, read_table, wording

NEED = r"[a-z0-9.]+(?:\|[a-z0-9.]+)*"
LABEL = re.compile(rf"(\d+) ([123]) ({NEED}(?:, {NEED})*)")


def name_of(row: Row) -> str:
    image: Path = row["image"]
    return f"{image.parts[-3]}/{image.name}"


def read_labels(files: list[Path]) -> dict[int, Row]:
    lines = [line.strip() for path in files for line in path.read_text().splitlines()]
    if wrong := [line for line in lines if line and not LABEL.fullmatch(line)]:
        raise SystemExit(f"these are not labels: {wrong}")
    matches = filter(None, map(LABEL.fullmatch, lines))
    return {int(found[1]): {"grade": int(found[2]), "needs": found[3]} for found in matches}


def main(action: str, teacher: Path, book: Path, labels: list[Path]) -> None:
    pages = map(json.loads, book.read_text(encoding="utf-8").splitlines() if book.exists() else [])
    old = {(page["picture"], line["text"]): line for page in pages for line in page["lines"]}
    new, lines = read_labels(labels), defaultdict(list)
    rows = [
        (number, row) for number, row in enumerate(read_table(teacher)) if row["split"] == "train"
    ]
    descriptions = {name_of(row): row["text"] for _, row in rows if row["mode"] == "plain"}
    for number, row in rows:
        if row["mode"] == "plain":
            continue
        if label := new.get(number) or old.get((name_of(row), wording(row))):
            lines[name_of(row)].append({"mode": row["mode"], "text": wording(row)} | label)
        else:
            print(number, wording(row), f"[{descriptions[name_of(row)]}]")
    if action == "add":
        partial = book.with_suffix(".partial")
        with partial.open("w", encoding="utf-8") as file:
            for picture, found in lines.items():
                page = {"picture": picture, "description": descriptions[picture], "lines": found}
                print(json.dumps(page, separators=(",", ":")), file=file)
        partial.replace(book)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("action", choices=["list", "add"])
    parser.add_argument("teacher", type=Path)
    parser.add_argument("book", type=Path)
    parser.add_argument("labels", type=Path, nargs="*")
    main(**vars(parser.parse_args()))
