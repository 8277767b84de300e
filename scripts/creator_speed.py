"""Time and memory of large folders, batches and pictures, on Linux.

usage: creator_speed.py folder|batch|pictures [PHOTOS FLAG...]

PHOTOS is a folder of at least 500 pictures, for `batch`, which is given any flags too.
It needs pillow, and what desktop.py needs.
"""

import json
import os
import resource
import statistics
import struct
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path

from desktop import BINARY, ROOT, Studio, display, measure
from PIL import Image, ImageGrab

SIZE, STRIP_Y, PITCH = (1360, 860), 796, 80


def resident(process: int, field: str = "VmRSS") -> float:
    """In megabytes."""
    status = Path(f"/proc/{process}/status").read_text()
    return int(status.split(f"{field}:")[1].split()[0]) * 1024 / 1e6


def photo(size: tuple[int, int]) -> Image.Image:
    """With a camera's grain, which is most of the work of decoding."""
    smooth = Image.open(ROOT / "assets/samples/coffee.jpg").resize(size)
    return Image.blend(smooth, Image.effect_noise(size, 40).convert("RGB"), 0.1)


def strip_is_full(screen: str) -> bool:
    """The photo is brown, and the window is grey."""
    seen = ImageGrab.grab((0, STRIP_Y, SIZE[0], STRIP_Y + 1), xdisplay=screen).convert("RGB")
    row = seen.tobytes()
    return all(row[3 * x] > row[3 * x + 2] + 20 for x in range(124, 940, PITCH))


def folder(home: Path) -> None:
    (photos := home / "photos").mkdir()
    photo((4000, 3000)).save(first := home / "first.jpg", quality=90)
    for number in range(10_000):
        os.link(first, photos / f"{number}.jpg")
    os.environ |= {"HF_HOME": str(home), "HF_HUB_OFFLINE": "1"}
    with display(*SIZE) as screen:
        waits = []
        for attempt in range(5):
            studio = Studio(screen, home / str(attempt), SIZE, 1, [photos])
            opened = time.monotonic()
            while not strip_is_full(screen):
                time.sleep(0.05)
            waits.append((studio.seconds_to_open, time.monotonic() - opened))
            if attempt == 4:
                studio.point_at(500, STRIP_Y)
                studio.run("xdotool", "click", "--repeat", "1500", "--delay", "40", "5")
                print(f"peak after scrolling: {resident(studio.process.pid, 'VmHWM'):.0f} MB")
            studio.kill()
    window, strip = (statistics.median(part) for part in zip(*waits, strict=True))
    print(f"10,000 of {first.stat().st_size / 1e6:.1f} MB: window {window:.2f} s, ", end="")
    print(f"thumbnails {strip:.2f} s later")


def batch(home: Path, source: Path) -> None:
    (photos := home / "photos").mkdir()
    for path in sorted(source.iterdir())[:500]:
        (photos / path.name).symlink_to(path.resolve())
    command = [str(BINARY), "batch", "run", str(photos), "--writer=quick", *sys.argv[3:]]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as child:
        assert child.stderr
        for done, _ in enumerate((line for line in child.stderr if line.startswith("[")), 1):
            if done % 50 == 0 and done < 500 or done == 499:
                print(f"after {done}: {resident(child.pid):.0f} MB", flush=True)


def pictures(home: Path) -> None:
    photo((12_000, 3000)).save(panorama := home / "panorama.jpg")
    for ending in ["jpg", "png", "webp"]:
        out = home / f"meme.{ending}"
        seconds, peak, said = measure(
            BINARY, "render", panorama, "--caption=Wide. Very wide", "--out", out, "--json"
        )
        print(f"{json.loads(said)['width']} pixels as {ending}: {seconds:.1f} s, {peak:.2f} GB")

    Image.new("RGB", (1, 1)).save(huge := home / "huge.png")
    small = huge.read_bytes()
    header = b"IHDR" + struct.pack(">II", 60_000, 60_000) + small[24:29]
    huge.write_bytes(small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:])
    started = time.monotonic()
    done = subprocess.run(
        [BINARY, "render", huge, "--caption=No", "--out", home / "no.png"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9)),
    )
    print(f"60,000 square in 1 GB: status {done.returncode}, {time.monotonic() - started:.3f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["PUNCHLINE_HOME"] = scratch
        if sys.argv[1] == "batch":
            batch(Path(scratch), Path(sys.argv[2]))
        else:
            {"folder": folder, "pictures": pictures}[sys.argv[1]](Path(scratch))
