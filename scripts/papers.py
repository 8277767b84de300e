"""Train and measure the papers' systems, for the tables in docs/papers.md.

usage: papers.py clipcap|mtmsg|mtmsg-curated DATA RUNS [FLAG...]

DATA holds the folders flickr8k and musg. Each run gets a folder in RUNS, and the same command
goes on where it stopped. Any flags are passed to every command, such as `--score-models`.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

from desktop import BINARY, ROOT
from tables import write_table

TEACHER = ROOT / "data/teacher/captions.jsonl"
KERNELS = ["none", "linear", "gaussian", "sigmoid"]
ABLATIONS = ["pointer", "ocr", "hashtag", "visual"]
# As in recipes/mtmsg.toml.
SIDE, OCR_TOKENS = 288, 30


def punchline(*arguments: object) -> str:
    command = [str(part) for part in [BINARY, *arguments, *sys.argv[4:]]]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def train(preset: str, data: Path, run: Path, /, **changes: dict[str, object]) -> Path:
    """`changes` are keys for each of the preset's tables."""
    text = (ROOT / f"recipes/{preset}.toml").read_text()
    for table, keys in changes.items():
        text += "" if f"\n[{table}]\n" in text else f"\n[{table}]\n"
        for key, value in keys.items():
            text = re.sub(rf"(?m)^{key} = .*\n", "", text)
            text = text.replace(f"\n[{table}]\n", f"\n[{table}]\n{key} = {json.dumps(value)}\n")
    status = run / "status.json"
    if not status.exists() or json.loads(status.read_text())["state"] != "finished":
        run.parent.mkdir(parents=True, exist_ok=True)
        (recipe := run.with_suffix(".toml")).write_text(text)
        punchline("train", recipe, "--data", data, "--out", run, "--resume")
    return run


def evaluate(out: Path, references: Path, *arguments: object) -> None:
    common = ["--split", "test", "-n", 1000, "--out", out]
    print(punchline("eval", "--references", references, *arguments, *common))


def clipcap(data: Path, runs: Path) -> None:
    plain = train(
        "clipcap", data / "flickr8k", runs / "plain", data={"only": "plain"}, schedule={"epochs": 2}
    )
    systems = {}
    for kernel in KERNELS:
        systems[kernel] = train(
            "clipcap",
            TEACHER,
            runs / kernel,
            data={"only": "humour", "max_pictures": 1000},
            model={"start_from": str(plain)},
            loss={"kernel": kernel},
            validation={"scores": False},
        )
    named = [f"--system={name}=clipcap:{run}" for name, run in (systems | {"plain": plain}).items()]
    evaluate(runs / "clipcap.md", TEACHER, "--mode", "humour", "--scores", *named)


def echo(musg: Path, table: Path) -> Path:
    """The hashtag, and then the words that MTMSG is given."""
    if not table.exists():
        lines = (musg / "test-restored.txt").read_text(encoding="utf-8").splitlines()
        posts = [(re.findall(r"\d+", line)[0], line.rsplit(",")[-1].strip(" ]'")) for line in lines]
        tags = {musg / f"images/{name}.jpg": tag for name, tag in reversed(posts)}
        here = [picture for picture in tags if picture.exists()]
        found = punchline("perceive", "--only=words", "--side", SIDE, "--json", *here).splitlines()
        rows = []
        for picture, line in zip(here, found, strict=True):
            words = [word["label"] for word in json.loads(line)["words"][:OCR_TOKENS]]
            rows.append({"image": picture, "text": " ".join(["#", tags[picture], *words])})
        write_table(table, rows)
    return table


def mtmsg(data: Path, runs: Path) -> None:
    musg = data / "musg"
    systems = {"whole": train("mtmsg", musg, runs / "whole")}
    for part in ABLATIONS:
        systems[f"no-{part}"] = train("mtmsg", musg, runs / f"no-{part}", mtmsg={part: False})
    named = [f"--system={name}=mtmsg:{run}" for name, run in systems.items()]
    others = [f"--system=echo=table:{echo(musg, runs / 'echo.jsonl')}", "--system=quick"]
    evaluate(runs / "mtmsg.md", musg, *named, *others)


def mtmsg_curated(data: Path, runs: Path) -> None:
    if not (curated := runs / "musg-curated").exists():
        # With OCR installed this reads every picture too, which takes over an hour on one core.
        punchline(
            "dataset", "curate", data / "musg", "--out", curated, "--only=profanity,offensive"
        )
    train("mtmsg", curated, runs / "curated")


if __name__ == "__main__":
    parts = {"clipcap": clipcap, "mtmsg": mtmsg, "mtmsg-curated": mtmsg_curated}
    parts[sys.argv[1]](Path(sys.argv[2]).resolve(), Path(sys.argv[3]).resolve())
