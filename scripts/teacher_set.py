"""Makes contact sheets of pictures to caption, and a caption table of what is written for them.

    teacher_set.py sheets LIST.csv FOLDER
    teacher_set.py check BLOCKS.txt...      lists where blocks break the countable rules
    teacher_set.py table LIST.csv TABLE.jsonl BLOCKS.txt...

LIST.csv has the columns `image` and `split`, and a picture's number is its row, from 0.
data/teacher/README.md describes a block. Needs pillow.
"""

import argparse
import csv
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from contact_sheets import write_sheets
from tables import Row, read_table, write_table

MODES = {"D": "plain", "H": "humour", "S": "sarcasm"}
SARCASTIC = re.compile(r"#([a-z0-9]+) (.+)")
STOCK_OPENING = re.compile(r"(Oh|Nothing says|Love|Just)\b")


@dataclass
class Block:
    """The lines written for one picture, each with its letter. A skipped picture has none."""

    number: int
    lines: list[tuple[str, str]]

    def of(self, letter: str) -> list[str]:
        return [text for kind, text in self.lines if kind == letter]


def read_list(path: Path) -> list[tuple[Path, str]]:
    with path.open(newline="", encoding="utf-8-sig") as file:
        return [
            ((path.parent / row["image"]).resolve(), row["split"]) for row in csv.DictReader(file)
        ]


def read_blocks(path: Path) -> list[Block]:
    blocks = []
    for paragraph in re.split(r"\n\s*\n", path.read_text(encoding="utf-8-sig").strip()):
        number, *lines = [line.strip() for line in paragraph.splitlines()]
        if not number.isdigit() or not lines:
            sys.exit(f"{path}: a block must be a picture's number and its lines, not {number!r}")
        written = [] if lines == ["SKIP"] else [(line[0], line[1:].strip()) for line in lines]
        blocks.append(Block(int(number), written))
    return blocks


def faults(block: Block) -> list[str]:
    if not block.lines:
        return []
    if "".join(letter for letter, _ in block.lines) != "DHHHHHSSS":
        return ["needs one D, five H and three S lines, in that order"]
    posts = [match for text in block.of("S") if (match := SARCASTIC.fullmatch(text))]
    found = [f"not ASCII: {text}" for _, text in block.lines if not text.isascii()]
    found += [
        f"not 5 to 16 words: {text}" for text in block.of("H") if not 5 <= len(text.split()) <= 16
    ]
    found += [
        f"not 6 to 20 words: {post[2]}" for post in posts if not 6 <= len(post[2].split()) <= 20
    ]
    if len({post[1] for post in posts}) != 3:
        found.append("needs three different lower-case hashtags")
    if sum(text.startswith("When ") for text in block.of("H")) > 1:
        found.append("more than one line starts with When")
    if sum(bool(STOCK_OPENING.match(post[2])) for post in posts) > 1:
        found.append("more than one post has a stock opening")
    return found


def check(paths: list[Path]) -> list[Block]:
    blocks = [block for path in paths for block in read_blocks(path)]
    found = [f"{block.number:04}: {fault}" for block in blocks for fault in faults(block)]
    if found:
        sys.exit("\n".join(found))
    return blocks


def add_to_table(listed: Path, table: Path, blocks: list[Block]) -> None:
    """A picture that is in the table already gets the block's lines in place of its own."""
    pictures = read_list(listed)
    replaced = {pictures[block.number][0] for block in blocks}
    kept = [
        old for old in (read_table(table) if table.exists() else []) if old["image"] not in replaced
    ]
    added = [row(*pictures[block.number], *line) for block in blocks for line in block.lines]
    write_table(table, kept + added)


def row(image: Path, split: str, letter: str, text: str) -> Row:
    fields = {"image": image, "split": split, "mode": MODES[letter]}
    post = SARCASTIC.fullmatch(text) if letter == "S" else None
    return fields | ({"hashtag": post[1], "text": post[2]} if post else {"text": text})


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(dest="command", required=True)
    sheets, checking, table = (commands.add_parser(name) for name in ("sheets", "check", "table"))
    for command, target in ((sheets, "folder"), (table, "table")):
        command.add_argument("list", type=Path)
        command.add_argument(target, type=Path)
    for command in (checking, table):
        command.add_argument("blocks", type=Path, nargs="+")
    args = parser.parse_args()
    if args.command == "sheets":
        write_sheets([image for image, _ in read_list(args.list)], args.folder)
    elif args.command == "check":
        print(f"{len(check(args.blocks))} blocks keep to the rules")
    else:
        add_to_table(args.list, args.table, check(args.blocks))


if __name__ == "__main__":
    main()
