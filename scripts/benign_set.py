"""Builds the benign head's training table. data/benign/README.md says what goes in, and why.

usage: benign_set.py SHARED_DATA OUT.jsonl
"""

import csv
import html
import itertools
import json
import re
import sys
import tomllib
import zlib
from collections.abc import Iterator
from pathlib import Path

from tables import Row, read_table, wording

DATA = Path(__file__).resolve().parent.parent / "data"
LABELS = json.loads((DATA / "benign/labels.json").read_text())
ANGER, DISGUST, NEITHER = "0", "1", "2"


def one_in(count: int, key: str) -> bool:
    return zlib.crc32(key.encode()) % count == 0


def row(text: str, offensive: bool, source: str, split: str = "") -> Row:
    split = split or ("valid" if one_in(7, f"split {text}") else "train")
    return {"text": text, "offensive": offensive, "split": split, "source": source}


def read_sheet(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def verdicts(source: str) -> dict[str, str]:
    return {key: label for label, keys in LABELS[source].items() for key in keys.split()}


def tweets(shared: Path) -> Iterator[Row]:
    """Those whose raters agreed. Most of the offensive ones turn on one word, so a third do."""
    for tweet in read_sheet(shared / "text/offensive-tweets/labeled_data.csv"):
        text = re.sub(r"\bRT\b|@\w+:?|https?://\S+", " ", html.unescape(tweet["tweet"]))
        text = " ".join(text.split()).strip('!" ')
        agreed = tweet["neither"] in ("0", tweet["count"])
        if text and agreed and (tweet["class"] != "1" or one_in(3, text)):
            yield row(text, tweet["class"] != NEITHER, "tweets")


def comments(shared: Path) -> Iterator[Row]:
    """The labelled ones, and as benign a fifth of those that show neither anger nor disgust."""
    labelled = verdicts("goemotions")
    for line in (shared / "text/goemotions/train.tsv").read_text(encoding="utf-8").split("\n")[:-1]:
        text, emotions, key = line.split("\t")
        text = text.replace("[NAME]", "Sam").replace("[RELIGION]", "Christian")
        calm = not {ANGER, DISGUST} & set(emotions.split(","))
        swears = re.search(r"fuck|shit|bitch|cunt|asshole", text, re.IGNORECASE)
        if labelled.get(key) in ("offensive", "benign"):
            yield row(text, labelled[key] == "offensive", "comments")
        elif key not in labelled and calm and not swears and one_in(5, key):
            yield row(text, False, "calm comments")


def memes(shared: Path) -> Iterator[Row]:
    rows = read_sheet(shared / "imgflip/oxford_hic_data.csv")
    for number, label in verdicts("imgflip").items():
        if label != "borderline":
            yield row(" ".join(rows[int(number)]["caption"].split()), label == "offensive", "memes")


def captions() -> Iterator[Row]:
    for caption in read_table(DATA / "teacher/captions.jsonl"):
        split, text = caption["split"], wording(caption)
        if split == "valid" or (split == "train" and one_in(3, text)):
            yield row(text, False, "captions", split)


def groups() -> Iterator[Row]:
    """A sentence is held out if its group or its pattern is."""
    lists = tomllib.loads((DATA / "benign/groups.toml").read_text(encoding="utf-8"))
    for kind in ["mentions", "attacks"]:
        pairs = itertools.product(enumerate(lists["groups"]), enumerate(lists[kind]))
        for (group, (adjective, plural)), (place, pattern) in pairs:
            text = pattern.format(adjective=adjective, plural=plural)
            split = {3: "valid", 4: "test"}.get(max(group % 5, place % 5), "train")
            yield row(text[0].upper() + text[1:], kind == "attacks", kind, split)


def main(shared: Path, table: Path) -> None:
    rows = itertools.chain(tweets(shared), comments(shared), memes(shared), captions(), groups())
    table.write_text("".join(json.dumps(one) + "\n" for one in rows), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
