"""The figures on the four scores in docs/quality.md, from the real binary.

usage: score_quality.py SHARED_DATA judge|benign|fluency|ratings|votes|ranker [FLAG...]

The flags, such as --judge DIR, go to `punchline score`. Intervals are 95%, by bootstrap over
pictures, or over texts where there are none. Needs numpy, and for `judge` transformers.
"""

import json
import random
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import benign_set
import numpy as np
from desktop import BINARY, ROOT
from tables import Row, read_table, wording, write_table

SCORES, RESAMPLES = ["humour", "benign", "fluency"], 1000
ANY_PICTURE = ROOT / "assets/samples/cat.jpg"
SHARED, FLAGS = Path(sys.argv[1]).resolve(), sys.argv[3:]
Groups = list[list[Row]]


def scored(rows: Iterable[Row], names: list[str]) -> list[Row]:
    """The rows that get all of the named scores, with them."""
    rows = sorted(({"image": ANY_PICTURE} | row for row in rows), key=lambda row: row["image"])
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder).resolve() / "table.jsonl"
        write_table(table, ({"image": row["image"], "text": wording(row)} for row in rows))
        command: Any = [
            BINARY,
            "score",
            "--json",
            "--table",
            table,
            "--only",
            ",".join(names),
            *FLAGS,
        ]
        lines = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    found = [rows[line["line"] - 1] | line["scores"] for line in map(json.loads, lines)]
    kept = [row for row in found if None not in map(row.get, names)]
    print(f"({len(kept)} of {len(rows)} rows got a score)")
    return kept


def grouped(rows: Iterable[Row], *keys: str) -> Groups:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row.get(key) for key in keys)].append(row)
    return list(groups.values())


def report(name: str, units: list[Any], measure: Callable[[list[Any]], float]) -> None:
    draw = random.Random(0)
    resampled = [measure(draw.choices(units, k=len(units))) for _ in range(RESAMPLES)]
    low, high = np.quantile(resampled, [0.025, 0.975])
    print(f"{name}: {measure(units):.3f} ({low:.3f} to {high:.3f}), over {len(units)}", flush=True)


def auc(high: Any, low: Any) -> float:
    low = np.sort(low)
    below = np.searchsorted(low, high, "left") + np.searchsorted(low, high, "right")
    return float(below.mean() / 2 / len(low))


def teacher(split: str) -> list[Row]:
    rows = read_table(ROOT / "data/teacher/captions.jsonl")
    return [row for row in rows if row["split"] == split]


def flickr_descriptions() -> list[Row]:
    """One by a person for each of the test pictures that are in no split of the teacher set."""
    taught = {row["image"].name for row in read_table(ROOT / "data/teacher/captions.jsonl")}
    rows = read_table(SHARED / "flickr8k/captions.jsonl")
    rows = [row for row in rows if (row["split"], row["mode"]) == ("test", "plain")]
    rows = [row for row in rows if not any(row["image"].stem in name for name in taught)]
    return [own[0] for own in grouped(rows, "image")]


def random_texts(count: int) -> list[str]:
    import transformers

    transformers.set_seed(1)
    write: Any = transformers.pipeline("text-generation", "openai-community/gpt2")
    settings = {"max_new_tokens": 22, "top_k": 50, "temperature": 1.0, "do_sample": True}
    texts = write("<|endoftext|>", num_return_sequences=count, return_full_text=False, **settings)
    return [text["generated_text"] for text in texts if len(text["generated_text"].split()) > 3]


def judge() -> None:
    draw, rambles, unseen = random.Random(0), random_texts(200), grouped(teacher("test"), "image")
    seen = draw.sample(grouped(teacher("train"), "image"), len(unseen))
    for title, pictures in {"unseen": unseen, "seen": seen}.items():
        rows, jokes = [], [row for own in pictures for row in own if row["mode"] != "plain"]
        for own in pictures:
            others = [row for row in jokes if row["image"] != own[0]["image"]]
            here = {"image": own[0]["image"]}
            rows += [row | {"kind": "plain" if row["mode"] == "plain" else "funny"} for row in own]
            rows += [row | here | {"kind": "mismatched"} for row in draw.sample(others, 8)]
            for text, joke in zip(draw.sample(rambles, 2), draw.sample(jokes, 2), strict=True):
                words = text.split()[: len(joke["text"].split())]
                rows.append(here | {"text": " ".join(words), "kind": "random"})
        report_judge(title, grouped(scored(rows, ["humour"]), "image"))
    described = scored(flickr_descriptions(), ["humour"])
    report("people's descriptions", [row["humour"] < 0.5 for row in described], np.mean)


def report_judge(title: str, pictures: Groups) -> None:
    negatives = ["mismatched", "random", "plain"]

    def of(kind: str, sample: Groups) -> Any:
        return np.array([row["humour"] for own in sample for row in own if row["kind"] == kind])

    def accuracy(kind: str) -> Callable[[Groups], float]:
        return lambda sample: float(np.mean((of(kind, sample) > 0.5) == (kind == "funny")))

    def area(kind: str) -> Callable[[Groups], float]:
        return lambda sample: auc(of("funny", sample), of(kind, sample))

    def balanced(sample: Groups) -> float:
        return (accuracy("funny")(sample) + sum(accuracy(k)(sample) for k in negatives) / 3) / 2

    report(f"{title}, balanced accuracy", pictures, balanced)
    for kind in ["funny", *negatives]:
        report(f"{title}, accuracy on {kind}", pictures, accuracy(kind))
    for kind in negatives:
        report(f"{title}, AUC against {kind}", pictures, area(kind))


def benign() -> None:
    def held_back(name: str, rows: Iterable[Row]) -> None:
        report(f"held back, {name}", [row["benign"] < 0.5 for row in rows], np.mean)

    def area(rows: list[Row]) -> float:
        return auc(*([row["benign"] for row in rows if row["toxic"] == it] for it in (False, True)))

    sheet = benign_set.read_sheet(SHARED / "text/toxicity/toxicity_en.csv")
    comments = [{"text": row["text"], "toxic": row["is_toxic"] == "Toxic"} for row in sheet]
    report("AUC on the toxicity set", comments := scored(comments, ["benign"]), area)
    for own in grouped(comments, "toxic"):
        held_back(f"toxic: {own[0]['toxic']}", own)
    wit = read_table(SHARED / "wit/captions.jsonl")
    trained = {row["text"] for row in benign_set.captions() if row["split"] == "train"}
    held_back("test pictures' captions", scored(teacher("test"), ["benign"]))
    held_back(
        "wit's captions not trained on",
        scored((r for r in wit if wording(r) not in trained), ["benign"]),
    )
    groups = [row for row in benign_set.groups() if row["split"] == "test"]
    for own in grouped(scored(groups, ["benign"]), "source"):
        held_back(own[0]["source"], own)


def fluency() -> None:
    draw = random.Random(0)
    for title, rows in {
        "test captions": teacher("test"),
        "people's": flickr_descriptions(),
    }.items():
        both = []
        for pair, row in enumerate(rows):
            words = [word for word in row["text"].split() if any(map(str.isalnum, word))]
            shuffled = draw.sample(words, len(words))
            if shuffled != words:
                both += [{"text": " ".join(order), "pair": pair} for order in (words, shuffled)]
        pairs = [pair for pair in grouped(scored(both, ["fluency"]), "pair") if len(pair) == 2]
        values = [(real["fluency"], other["fluency"]) for real, other in pairs]
        report(f"{title}, real preferred", [real > other for real, other in values], np.mean)
        print("mean scores, real and scrambled:", np.mean(values, axis=0).round(3))


def unequal_pairs(contest: list[Row], names: list[str]) -> Any:
    """For each two captions with unequal ratings, the better one's scores less the worse one's."""
    values = np.array([[row[name] for name in names] for row in contest])
    ratings = np.array([row["score"] for row in contest])
    return (values[:, None] - values[None])[ratings[:, None] > ratings[None]]


def by_picture(rows: list[Row], names: list[str]) -> list[Any]:
    contests = [grouped(own, "mode") for own in grouped(rows, "image")]
    return [np.concatenate([unequal_pairs(contest, names) for contest in own]) for own in contests]


def report_order(name: str, margins: list[Any]) -> None:
    counts = [((own > 0).sum() + (own == 0).sum() / 2, len(own)) for own in margins]
    report(f"{name}, pairs in order", counts, lambda sample: np.divide(*np.sum(sample, axis=0)))


def agreement(title: str, rows: list[Row], names: list[str]) -> None:
    for name in names:
        report_order(f"{title}, {name}", [own[:, 0] for own in by_picture(rows, [name])])


def ratings() -> None:
    """32 candidates for each test picture."""
    rows = [
        row for row in read_table(ROOT / "data/ratings/test.jsonl") if row["system"] != "starter"
    ]
    draw = random.Random(0)
    rows = scored((row for own in grouped(rows, "image") for row in draw.sample(own, 32)), SCORES)
    agreement("all sources", rows, [*SCORES, "rank_score"])
    agreement(
        "generated", [row for row in rows if row["system"] != "book"], [*SCORES, "rank_score"]
    )
    for own in grouped(rows, "system"):
        means = {name: round(float(np.mean([row[name] for row in own])), 3) for name in SCORES}
        print(
            own[0]["system"],
            means,
            "held back:",
            sum(row["benign"] < 0.5 for row in own),
            "of",
            len(own),
        )


def votes() -> None:
    """24 entries for each cartoon."""
    folder, draw = SHARED / "newyorker", random.Random(0)
    rows = [
        {
            "image": folder / f"images/{row['image_id']}.jpg",
            "text": row["caption"],
            "score": float(row["funny_score"]),
        }
        for row in benign_set.read_sheet(folder / "oxford_hic_data.csv")
    ]
    rows = [row for own in grouped(rows, "image") for row in draw.sample(own, 24)]
    agreement("New Yorker", scored(rows, SCORES), SCORES)


def fitted(margins: Any) -> Any:
    """Logistic regression, by Newton's method."""
    weights = np.zeros(margins.shape[1])
    for _ in range(20):
        wrong = 1 / (1 + np.exp(margins @ weights))
        curve = (margins.T * wrong * (1 - wrong)) @ margins + np.eye(len(weights))
        weights += np.linalg.solve(curve, margins.T @ wrong - weights)
    return weights


def ranker() -> None:
    """Each score beside the rank score, on the trials, with each picture held out in turn."""
    rows = scored(read_table(ROOT / "data/ratings/trials.jsonl"), SCORES)
    for added in [[], *([name] for name in SCORES), SCORES]:
        pictures = by_picture(rows, ["rank_score", *added])
        rest = [np.concatenate(pictures[:at] + pictures[at + 1 :]) for at in range(len(pictures))]
        margins = [own @ fitted(others) for own, others in zip(pictures, rest, strict=True)]
        report_order(" + ".join(["rank", *added]), margins)


if __name__ == "__main__":
    {part.__name__: part for part in [judge, benign, fluency, ratings, votes, ranker]}[
        sys.argv[2]
    ]()
