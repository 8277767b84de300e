"""The tables of docs/quality.md, from rated captions.

usage: quality.py RATED.jsonl [SYSTEM...]

A SYSTEM such as best+book pools two. Figures have 95% bootstrap intervals over pictures.
"""

import itertools
import random
import statistics
import sys
from collections import defaultdict
from pathlib import Path

from tables import Row, read_table

MODES, WORKS, RESAMPLES = ("humour", "sarcasm"), 2, 4000
# What one picture adds above and below the line of a ratio.
Fraction = tuple[float, float]


def interval(by_picture: list[Fraction], scale: int = 100, digits: int = 0) -> str:
    def ratio(parts: list[Fraction]) -> float:
        above, below = map(sum, zip(*parts, strict=True))
        return scale * above / below if below else 0.0

    draw, count = random.Random(0), len(by_picture)
    ratios = [ratio(draw.choices(by_picture, k=count)) for _ in range(RESAMPLES)]
    low, *_, high = statistics.quantiles(ratios, n=40)
    return f"{ratio(by_picture):.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def measures(ratings: list[int]) -> dict[str, Fraction]:
    """For one request's ratings, best ranked first. A request with no caption is a miss."""
    works = [rating >= WORKS for rating in ratings]
    share, first = statistics.fmean(works or [0]), any(works[:1])
    unequal = [(a, b) for a, b in itertools.combinations(ratings, 2) if a != b]
    return {
        "First works": (first, 1),
        "One of first five": (any(works[:5]), 1),
        "Any one works": (share, bool(works)),
        "Rated 0": (ratings.count(0), len(ratings)),
        "Pairs in order": (sum(a > b for a, b in unequal), len(unequal)),
        "First over any": (first, share),
    }


def lists(rows: list[Row], system: str, mode: str) -> dict[Path, list[int]]:
    found = defaultdict(list)
    for row in sorted(rows, key=lambda row: -row.get("rank_score", 0)):
        if row["mode"] == mode and row["system"] in system.split("+"):
            found[row["image"]].append(row["score"])
    return found


def main(rated: Path, systems: list[str]) -> None:
    rows = read_table(rated)
    pictures, names = sorted({row["image"] for row in rows}), list(measures([]))
    print("| Mode | System |", " | ".join(names), "|")
    print("|---" * (len(names) + 2) + "|")
    for mode, system in itertools.product(MODES, systems or sorted({r["system"] for r in rows})):
        found = lists(rows, system, mode)
        each = [measures(found[picture]) for picture in pictures]
        columns = [[one[name] for one in each] for name in names]
        cells = [*map(interval, columns[:-1]), interval(columns[-1], scale=1, digits=1)]
        print("|", " | ".join([mode.capitalize(), system, *cells]), "|")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
