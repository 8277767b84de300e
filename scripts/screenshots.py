"""Remake screenshots/ from the real window and the real model.

usage: screenshots.py [NAME...] [--sidecars DIR] [--sets A B]

Run it from the project's root, after `cargo build --release` and `punchline models pull scores`.
The names are create, meme, explain, rate, evaluate, data and train; with none, it takes them all.

`--sidecars` is a folder of about 30 pictures with captions, for Train. Only the pictures in its
`valid` folder are seen, so put copies of the samples there. No picture of `--sets` is seen in Data.
"""

import argparse
import json
import random
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from desktop import ROOT, Studio, display, store_settings

SIZE, SCALE = (1280, 800), 1.5
SAMPLES, OUT = ROOT / "assets/samples", ROOT / "screenshots"
Place = tuple[int, int]
ASIDE = (32, 680)
UNDER_WAY, NOTICE_S = ["paused", "queued", "running"], 5


class Camera(Studio):
    def rest(self) -> None:
        self.point_at(*ASIDE)
        self.settle()

    def clicks(self, *places: Place) -> None:
        for place in places:
            self.click(*place)
            self.settle()

    def enter(self, field: Place, text: object) -> None:
        self.click(*field)
        self.press("ctrl+a")
        self.type(str(text))
        self.press("Return")
        self.rest()

    def scroll(self, notches: int) -> None:
        self.point_at(80, 400)
        self.run("xdotool", "click", "--repeat", str(notches), "--delay", "30", "5")
        self.settle()

    def shoot(self, name: str) -> None:
        self.rest()
        self.capture(OUT / f"{name}.png")


@contextmanager
def window(screen: str, home: Path, paths: list[Path], **settings: object) -> Iterator[Camera]:
    if settings:
        store_settings(home, settings)
    camera = Camera(screen, home, SIZE, SCALE, paths)
    try:
        camera.rest()
        yield camera
    finally:
        camera.kill()


def create(screen: str, home: Path) -> None:
    for theme, mode, sample in [("dark", "humour", "raccoon"), ("light", "sarcasm", "cat")]:
        paths = [SAMPLES / f"{sample}.jpg", SAMPLES]
        with window(screen, home, paths, appearance=theme, mode=mode, seed=1) as camera:
            camera.press("ctrl+Return")
            camera.settle()
            camera.press("s")
            camera.shoot(f"create-{theme}")
    with window(screen, home, [SAMPLES / "coffee.jpg"], appearance="dark", mode="humour") as camera:
        camera.press("ctrl+Return")
        camera.settle()
        camera.press("h", "b")
        camera.shoot("create-layers")
        camera.press("h")
        camera.settle()


def meme(screen: str, home: Path) -> None:
    """And Batch and Library."""
    folder, models = (700, 81), (335, 24)
    paths = [SAMPLES / "raccoon.jpg", SAMPLES]
    looks = {"appearance": "dark", "mode": "humour", "meme_folder": "~/Pictures/Punchline"}
    with window(screen, home, paths, seed=1, **looks) as camera:
        camera.press("ctrl+Return")
        camera.settle()
        camera.press("Down", "m")
        camera.shoot("meme")
        camera.press("ctrl+b")
        camera.enter(folder, "assets/samples")
        camera.press("ctrl+Return")
        camera.settle()
        camera.press("k", "x", "k")
        camera.shoot("batch")
        camera.press("ctrl+l")
        camera.shoot("library")
        camera.clicks(models)
        camera.shoot("models")


def explain(screen: str, home: Path) -> None:
    """One word of a typed caption, by two methods, beside the judge."""
    caption, models, judge = (1100, 24), (1170, 132), (1150, 196)
    difference, first_pane, matrix = (1220, 24), (1012, 24), (224, 24)
    with window(screen, home, [SAMPLES / "coffee.jpg"], appearance="dark", mode="humour") as camera:
        camera.press("ctrl+3")
        camera.enter(caption, "Me using a spoon to check whether the cup is really that small")
        for key in ["Right"] * 4 + ["ctrl+d"] * 2:
            camera.press(key)
            camera.settle()
        camera.clicks(models, judge, difference, first_pane)
        camera.shoot("explain")
        camera.clicks(matrix)
        camera.shoot("explain-matrix")


def rate(screen: str, home: Path) -> None:
    """A study of the samples, with made-up ratings."""
    sarcastic, samples, own, models, quick = (
        (1200, 77),
        (590, 113),
        (612, 371),
        (436, 411),
        (400, 447),
    )
    name, rate_here, raters, report = (700, 144), (992, 144), (1020, 32), (1116, 32)
    draw = random.Random(0)
    with window(screen, home, [], appearance="light") as camera:
        camera.press("ctrl+4")
        camera.clicks(sarcastic, samples, own, models, quick)
        camera.shoot("rate-setup")
        camera.press("ctrl+Return")
        camera.settle()
        camera.click(*name)
        camera.type("Rater 1")
        camera.clicks(rate_here)
        camera.press("Return", "4", "3")
        camera.shoot("rate")
        camera.press(*(draw.choice("2334445") for _ in range(64)), "Escape")
        camera.clicks(raters, report)
        camera.shoot("rate-report")


def evaluate(screen: str, home: Path) -> None:
    references, funny = (700, 113), (814, 77)
    quick, bare = [(230, 211), (200, 248)], [(230, 251), (240, 352)]
    with window(screen, home, [], appearance="dark") as camera:
        camera.press("ctrl+5")
        camera.enter(references, "assets/samples")
        camera.clicks(funny, *quick, *bare)
        camera.press("ctrl+Return")
        camera.shoot("evaluate")


def data(screen: str, home: Path, sets: list[Path]) -> None:
    first, compare, second = (600, 153), (1130, 87), (950, 163)
    figures, curate, try_them, folder = (138, 24), (338, 24), (1124, 80), (400, 160)
    with window(screen, home, [], appearance="dark") as camera:
        camera.press("ctrl+6")
        camera.enter(first, sets[0])
        camera.clicks(curate, try_them)
        camera.enter(folder, f"{sets[0].name}-curated")
        camera.shoot("data-curate")
        camera.clicks(figures, compare)
        camera.enter(second, sets[1])
        camera.scroll(40)
        camera.clicks((190, 681))
        camera.scroll(60)
        camera.shoot("data")


def train(screen: str, home: Path, sidecars: Path) -> None:
    """From the folder to captions by its adapter, without leaving the window."""
    samples, path, use = (714, 121), (640, 161), (1190, 32)
    with window(
        screen, home, [SAMPLES / "coffee.jpg"], appearance="light", mode="humour"
    ) as camera:
        camera.press("ctrl+2")
        camera.settle()
        camera.clicks(samples)
        camera.shoot("train-new")
        camera.enter(path, sidecars.resolve())
        camera.press("ctrl+Return")
        status = home / "runs/my-style/status.json"
        while not status.exists() or json.loads(status.read_text())["state"] in UNDER_WAY:
            time.sleep(2)
        time.sleep(NOTICE_S)
        camera.capture(OUT / "train-run.png")
        camera.clicks(use)
        camera.press("ctrl+Return")
        camera.shoot("train-result")


def main(names: list[str], sidecars: Path | None, sets: list[Path] | None) -> None:
    with display(2048, 1300) as screen, tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        with window(screen, home, []) as camera:
            camera.shoot("welcome")
        for take in [create, meme, explain, rate, evaluate]:
            if not names or take.__name__ in names:
                take(screen, home)
        if sets and (not names or "data" in names):
            data(screen, home, sets)
        if sidecars and (not names or "train" in names):
            train(screen, home, sidecars)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--sidecars", type=Path)
    parser.add_argument("--sets", type=Path, nargs=2)
    main(**vars(parser.parse_args()))
