"""What pycocoevalcap says of captions, for the tests and for docs/evaluating.md. It needs Java.

usage: metrics_reference.py fixture        remake tests/fixtures/metrics.json
       metrics_reference.py DATA...        ours against theirs, on each caption table or CSV

Each picture's first caption is the prediction, and up to five more are its references.
"""

import csv
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean
from types import SimpleNamespace

from desktop import BINARY, ROOT, measure
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.meteor import meteor
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer
from rouge_score.rouge_scorer import RougeScorer
from tables import read_table

JAR = Path(meteor.__file__).parent / meteor.METEOR_JAR
Texts = dict[str, list[str]]


def captions(path: Path, pictures: int) -> Texts:
    if path.suffix == ".csv":
        with path.open(newline="", encoding="utf-8") as file:
            rows = [(row["image_id"], row["caption"]) for row in csv.DictReader(file)]
    else:
        rows = [(row["image"].name, row["text"]) for row in read_table(path)]
    found: Texts = {}
    for image, text in rows:
        found.setdefault(image, []).append(" ".join(text.split()))
    # From the second, since the teacher set's first is a description.
    return {image: texts[1:7] for image, texts in list(found.items())[:pictures]}


def tokenized(texts: Texts) -> Texts:
    raw = {image: [{"caption": text} for text in own] for image, own in texts.items()}
    return dict(PTBTokenizer().tokenize(raw))


def official_meteor(texts: Texts, *flags: str) -> float:
    def ask(lines: list[str]) -> list[str]:
        command = ["java", "-Dfile.encoding=UTF-8", "-Xmx2G", "-jar", str(JAR), "-", "-", "-stdio"]
        command += ["-l", "en", "-norm", *flags]
        return subprocess.check_output(command, input="\n".join(lines), text=True).splitlines()

    counts = ask([" ||| ".join(["SCORE", *own[1:], own[0]]) for own in texts.values()])
    return float(ask([" ||| ".join(["EVAL", *counts])])[-1])


def theirs(texts: Texts) -> dict[str, float]:
    both = [{image: own[part] for image, own in texts.items()} for part in (slice(1, 9), slice(1))]
    found = {f"bleu{n + 1}": it for n, it in enumerate(Bleu().compute_score(*both, verbose=0)[0])}
    scorer = RougeScorer(["rouge1", "rouge2"], tokenizer=SimpleNamespace(tokenize=str.split))
    each = [scorer.score_multi(own[1:], own[0]) for own in texts.values()]
    return found | {
        "rouge1": mean(one["rouge1"].fmeasure for one in each),
        "rouge2": mean(one["rouge2"].fmeasure for one in each),
        "rouge_l": Rouge().compute_score(*both)[0],
        "cider_d": Cider().compute_score(*both)[0],
        "meteor": official_meteor(texts, "-m", "exact stem", "-w", "1.0 0.6"),
    }


def ours(texts: Texts, *flags: object) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        for name, part in {"predictions": slice(1), "references": slice(1, 9)}.items():
            rows = [{"image": key, "text": it} for key, own in texts.items() for it in own[part]]
            (table := Path(folder) / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
            flags += (f"--{name}", table)
        return dict(json.loads(measure(BINARY, "eval", "--json", *flags)[2]))


def compare(path: Path) -> None:
    raw = captions(path, 1500)
    expected = theirs(words := tokenized(raw))
    given, own = ours(words, "--pretokenized"), ours(raw)
    print(path.parent.name, f"METEOR: {own['meteor']:.4f} for {expected.pop('meteor'):.4f}")
    print("  pretokenised, largest gap:", max(abs(given[key] - it) for key, it in expected.items()))
    print("  raw:", *(f"{key} {own[key] / it - 1:+.2%}" for key, it in expected.items()))
    through_jar = ours(words, "--pretokenized", "--meteor-jar", JAR)["meteor"]
    print(f"  the full METEOR: {through_jar:.7f} for {official_meteor(words):.7f}")


if __name__ == "__main__":
    if sys.argv[1:] == ["fixture"]:
        raw = captions(ROOT / "data/teacher/captions.jsonl", 40)
        fixture = {"raw": raw, "tokenized": tokenized(raw), "figures": theirs(tokenized(raw))}
        (ROOT / "tests/fixtures/metrics.json").write_text(json.dumps(fixture) + "\n")
    else:
        for name in sys.argv[1:]:
            compare(Path(name))
