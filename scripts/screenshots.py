"""Remake screenshots/ from the real window and the real model.

usage: screenshots.py     after `cargo build --release` and `punchline models pull`
"""

import tempfile
from pathlib import Path

from desktop import ROOT, Studio, display, store_settings

SIZE, SCALE = (1280, 800), 1.5
SAMPLES, OUT = ROOT / "assets/samples", ROOT / "screenshots"


def create(screen: str, home: Path, name: str, sample: str, settings: dict[str, object]) -> None:
    store_settings(home, settings)
    studio = Studio(screen, home, SIZE, SCALE, [SAMPLES / sample, SAMPLES])
    try:
        studio.point_at(32, 400)
        studio.settle()
        studio.press("ctrl+Return")
        studio.settle()
        studio.press("s")
        studio.settle()
        studio.capture(OUT / name)
    finally:
        studio.kill()


def main() -> None:
    with display(2048, 1300) as screen, tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        studio = Studio(screen, home, SIZE, SCALE, [])
        try:
            studio.point_at(32, 400)
            studio.settle()
            studio.capture(OUT / "welcome.png")
        finally:
            studio.kill()
        create(screen, home, "create-dark.png", "raccoon.jpg", {"appearance": "dark", "seed": 1})
        sarcastic = {"appearance": "light", "mode": "sarcasm", "seed": 1}
        create(screen, home, "create-light.png", "cat.jpg", sarcastic)


if __name__ == "__main__":
    main()
