"""Remake screenshots/ from the real window and the real model.

usage: screenshots.py [SIDECARS]   after `cargo build --release` and `punchline models pull scores`

SIDECARS is a folder of about 30 pictures with captions, for the Train workspace. Only the pictures
in its `valid` folder are seen in a screenshot, so put copies of the samples there.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

from desktop import ROOT, Studio, display, store_settings

SIZE, SCALE = (1280, 800), 1.5
SAMPLES, OUT = ROOT / "assets/samples", ROOT / "screenshots"
ASIDE, SAMPLES_BUTTON, PATH_FIELD, USE_BUTTON = (32, 400), (714, 121), (640, 161), (1190, 32)
CAPTION_FIELD, MODEL_LIST, JUDGE_ITEM = (1100, 24), (1170, 132), (1150, 196)
DIFFERENCE_BUTTON, FIRST_PANE, MATRIX_TAB = (1220, 24), (1012, 24), (224, 24)
UNDER_WAY, NOTICE_S = ["paused", "queued", "running"], 5


def create(screen: str, home: Path, name: str, sample: str, settings: dict[str, object]) -> None:
    store_settings(home, settings)
    studio = Studio(screen, home, SIZE, SCALE, [SAMPLES / sample, SAMPLES])
    try:
        studio.point_at(*ASIDE)
        studio.settle()
        studio.press("ctrl+Return")
        studio.settle()
        studio.press("s")
        studio.settle()
        studio.capture(OUT / name)
    finally:
        studio.kill()


def explain(screen: str, home: Path) -> None:
    """One word of a typed caption, by three methods, beside the judge."""
    store_settings(home, {"appearance": "dark", "mode": "humour"})
    studio = Studio(screen, home, SIZE, SCALE, [SAMPLES / "coffee.jpg"])
    try:
        studio.point_at(*ASIDE)
        studio.settle()
        studio.press("ctrl+3")
        studio.click(*CAPTION_FIELD)
        studio.type("Me using a spoon to check whether the cup is really that small")
        studio.press("Return")
        studio.point_at(*ASIDE)
        studio.settle()
        studio.press(*["Right"] * 4, "ctrl+d", "ctrl+d")
        for place in [MODEL_LIST, JUDGE_ITEM, DIFFERENCE_BUTTON, FIRST_PANE]:
            studio.click(*place)
        studio.point_at(*ASIDE)
        studio.settle()
        studio.capture(OUT / "explain.png")
        studio.click(*MATRIX_TAB)
        studio.point_at(*ASIDE)
        studio.settle()
        studio.capture(OUT / "explain-matrix.png")
    finally:
        studio.kill()


def train(screen: str, home: Path, sidecars: Path) -> None:
    """From the folder to captions by its adapter, without leaving the window."""
    store_settings(home, {"appearance": "light", "mode": "humour"})
    studio = Studio(screen, home, SIZE, SCALE, [SAMPLES / "coffee.jpg"])
    try:
        studio.point_at(*ASIDE)
        studio.settle()
        studio.press("ctrl+2")
        studio.click(*SAMPLES_BUTTON)
        studio.point_at(*ASIDE)
        studio.settle()
        studio.capture(OUT / "train-new.png")

        studio.click(*PATH_FIELD)
        studio.type(str(sidecars.resolve()))
        studio.press("Return")
        studio.settle()
        studio.press("ctrl+Return")
        studio.point_at(*ASIDE)
        status = home / "runs/my-style/status.json"
        while not status.exists() or json.loads(status.read_text())["state"] in UNDER_WAY:
            time.sleep(2)
        time.sleep(NOTICE_S)
        studio.capture(OUT / "train-run.png")

        studio.click(*USE_BUTTON)
        studio.point_at(*ASIDE)
        studio.settle()
        studio.press("ctrl+Return")
        studio.settle()
        studio.capture(OUT / "train-result.png")
    finally:
        studio.kill()


def main(sidecars: Path | None) -> None:
    OUT.mkdir(exist_ok=True)
    with display(2048, 1300) as screen, tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        studio = Studio(screen, home, SIZE, SCALE, [])
        try:
            studio.point_at(*ASIDE)
            studio.settle()
            studio.capture(OUT / "welcome.png")
        finally:
            studio.kill()
        create(screen, home, "create-dark.png", "raccoon.jpg", {"appearance": "dark", "seed": 1})
        sarcastic = {"appearance": "light", "mode": "sarcasm", "seed": 1}
        create(screen, home, "create-light.png", "cat.jpg", sarcastic)
        explain(screen, home)
        if sidecars:
            train(screen, home, sidecars)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else None)
