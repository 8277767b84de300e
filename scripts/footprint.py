"""Start-up times and peak memory of the real binary with both real models, on Linux.

usage: footprint.py [--rounds 5]     needs what desktop.py needs
"""

import argparse
import json
import os
import statistics
import tempfile
from pathlib import Path

from desktop import BINARY, ROOT, Studio, display, measure

PICTURE = ROOT / "assets/samples/raccoon.jpg"
QUICK = "--writer=quick"


def run(*arguments: str) -> tuple[float, float, str]:
    return measure(BINARY, arguments[0], PICTURE, *arguments[1:], "--json")


def main(rounds: int, home: Path) -> None:
    os.environ["PUNCHLINE_HOME"] = str(home)
    short, longest = "--caption=Day 3: the bins suspect nothing.", "--caption=cat" + " cat" * 255
    for name, arguments in {
        "caption, first start": ["caption", QUICK],
        "caption": ["caption", QUICK],
        "caption, exact": ["caption", QUICK, "--precision=exact"],
        "larger writer, first start": ["caption", "--writer=best"],
        "larger writer": ["caption", "--writer=best"],
        "score": ["score", short],
        "score, no rank": ["score", short, "--only=humour,benign,fluency"],
        "explain": ["explain", short],
        "explain, exact": ["explain", short, "--precision=exact"],
        "explain 256 tokens": ["explain", longest],
        "explain 256 tokens, exact": ["explain", longest, "--precision=exact"],
    }.items():
        seconds, gigabytes, _ = run(*arguments)
        print(f"{name}: {seconds:.1f} s, {gigabytes:.2f} GB", flush=True)

    ratios = []
    for seed in range(rounds):
        total = json.loads(run("bench")[2])["total_s"]
        ratios.append(run("caption", QUICK, f"--seed={seed}")[0] / total)
    print("a second start's first captions, over total_s:", *(f"{r:.2f}" for r in ratios))

    # With a description given and no book, the ranker reads only what writing has computed.
    usual = (BINARY, "caption", PICTURE.parent, QUICK, "--json")
    bare, ratios = ("--no-book", "--description=A picture."), []
    for seed in range(rounds):
        seeded = (*usual, f"--seed={seed}")
        ratios.append(measure(*seeded)[0] / measure(*seeded, *bare)[0])
    print("with the description, book and ranking, over without:", *(f"{r:.2f}" for r in ratios))

    ratios = []
    for seed in range(rounds):
        one = ("caption", QUICK, f"--seed={seed}")
        ratios.append(run(*one)[0] / run(*one, "--allow-offensive")[0])
    print("one picture with the filter, over without:", *(f"{r:.2f}" for r in ratios))

    with display(1400, 900) as screen:
        openings = []
        for _ in range(rounds):
            studio = Studio(screen, home, (1360, 860), 1, [PICTURE])
            studio.kill()
            openings.append(studio.seconds_to_open)
    print(f"the window opens in {statistics.median(openings):.2f} s, at worst {max(openings):.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    with tempfile.TemporaryDirectory() as folder:
        main(parser.parse_args().rounds, Path(folder))
