"""Caption tables in JSON Lines, as the scripts read and write them."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

Row = dict[str, Any]


def read_table(table: Path) -> list[Row]:
    """Each row's `image` becomes an absolute path."""
    lines = table.read_text(encoding="utf-8-sig").splitlines()
    rows = [json.loads(line) for line in lines if line.strip()]
    return [row | {"image": (table.parent / row["image"]).resolve()} for row in rows]


def write_table(table: Path, rows: Iterable[Row]) -> None:
    """Each row's `image` becomes relative to the table."""
    folder, partial = table.parent.resolve(), table.with_suffix(".partial")
    with partial.open("w", encoding="utf-8") as file:
        for row in rows:
            image = Path(os.path.relpath(row["image"], folder)).as_posix()
            print(json.dumps(row | {"image": image}), file=file)
    partial.replace(table)


def wording(row: Row) -> str:
    """The caption with its hashtag."""
    return f"#{row['hashtag']} {row['text']}" if row.get("hashtag") else row["text"]
