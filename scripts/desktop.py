"""The real binary, measured or on a virtual display, which needs Xvfb, xdotool and ImageMagick."""

import json
import os
import sqlite3
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BINARY = Path(os.environ.get("PUNCHLINE_BINARY", ROOT / "target/release/punchline"))
PATIENCE_S = 300


def measure(*command: object) -> tuple[float, float, str]:
    """Seconds, peak resident gigabytes, and what was printed."""
    start, words = time.monotonic(), [str(part) for part in command]
    child = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    assert child.stdout
    printed = child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{words} failed")
    return time.monotonic() - start, usage.ru_maxrss * 1024 / 1e9, printed


@contextmanager
def display(width: int, height: int) -> Iterator[str]:
    command = ["Xvfb", "-noreset", "-displayfd", "1", "-screen", "0", f"{width}x{height}x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            assert server.stdout
            yield f":{int(server.stdout.readline())}"
        finally:
            server.terminate()


class Studio:
    """A running window with its library in `home`. Sizes are in points."""

    def __init__(
        self, screen: str, home: Path, size: tuple[int, int], scale: float, paths: list[Path]
    ) -> None:
        self.scale = scale
        self.environment = os.environ | {
            "DISPLAY": screen,
            "PUNCHLINE_HOME": str(home),
            "WINIT_X11_SCALE_FACTOR": str(scale),
        }
        self.environment.pop("WAYLAND_DISPLAY", None)
        started = time.monotonic()
        self.process = subprocess.Popen([BINARY, *paths], env=self.environment)
        # eframe keeps the window hidden until its first frame is drawn.
        search = ["xdotool", "search", "--onlyvisible", "--name", "^Punchline$"]
        while not (found := self.run(*search, check=False)):
            if self.process.poll() is not None:
                raise RuntimeError("the studio did not start")
        self.seconds_to_open = time.monotonic() - started
        self.window = found.split()[0]
        self.run("xdotool", "windowsize", self.window, *self.pixels(*size))
        self.run("xdotool", "windowmove", self.window, "0", "0", "windowfocus", self.window)

    def run(self, *command: str, check: bool = True) -> str:
        done = subprocess.run(
            command, env=self.environment, check=check, capture_output=True, text=True
        )
        return done.stdout

    def pixels(self, *points: int) -> list[str]:
        return [str(round(value * self.scale)) for value in points]

    def press(self, *keys: str) -> None:
        self.run("xdotool", "key", "--delay", "300", *keys)

    def point_at(self, x: int, y: int) -> None:
        self.run("xdotool", "mousemove", *self.pixels(x, y))

    def click(self, x: int, y: int) -> None:
        self.point_at(x, y)
        self.run("xdotool", "sleep", "0.5", "click", "1", "sleep", "0.5")

    def type(self, text: str) -> None:
        self.run("xdotool", "type", "--delay", "40", "--", text)

    def settle(self) -> None:
        """Waits until the studio has stopped using the processor."""
        before = None
        for _ in range(PATIENCE_S):
            ticks = Path(f"/proc/{self.process.pid}/stat").read_text().split()[13:15]
            if ticks == before:
                return
            before = ticks
            time.sleep(1)
        raise TimeoutError("the studio never came to rest")

    def capture(self, path: Path) -> None:
        self.run("import", "-silent", "-window", self.window, "-strip", str(path))

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


def store_settings(home: Path, settings: dict[str, object]) -> None:
    """Changes the settings of a library that a window has already made."""
    rows = [(name, json.dumps(value)) for name, value in settings.items()]
    with closing(sqlite3.connect(home / "library.sqlite")) as library, library:
        library.executemany("INSERT OR REPLACE INTO settings VALUES (?, ?)", rows)
