"""How far `--precision fast` is from `exact`, on the first pictures of a caption table.

usage: accuracy.py TABLE.jsonl [--split valid] [--pictures 20] [--device cpu] [--adapter DIR]
"""

import argparse
import json
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from desktop import BINARY, ROOT
from tables import read_table, write_table


def both(device: str, *arguments: str) -> list[list[Any]]:
    """The JSON lines of a command, at exact precision on the CPU and then at fast on `device`."""
    results = []
    for flags in (["--precision=exact", "--device=cpu"], ["--precision=fast", "--device", device]):
        command = [str(BINARY), *arguments, *flags, "--json"]
        printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        results.append([json.loads(line) for line in printed.splitlines()])
    if any(line["device"] != device for line in results[1]):
        raise SystemExit(f"{device} could not be used")
    return results


def main(table: Path, split: str, pictures: int, device: str, adapter: Path) -> None:
    rows = read_table(table)
    rows = [row for row in rows if row.get("split", split) == split and row.get("mode") != "plain"]
    chosen = list(dict.fromkeys(row["image"] for row in rows))[:pictures]

    with tempfile.TemporaryDirectory() as folder:
        part = Path(folder) / "part.jsonl"
        write_table(part, (row for row in rows if row["image"] in chosen))
        exact, fast = both(device, "score", "--table", str(part), f"--adapter={adapter}")
    gaps = [
        abs(a - b)
        for one, other in zip(exact, fast, strict=True)
        for a, b in zip(one["logprobs"], other["logprobs"], strict=True)
    ]
    print(f"log-probabilities of {len(gaps)} tokens on {len(chosen)} pictures:")
    print(f"  mean absolute difference {statistics.mean(gaps):.4f}, largest {max(gaps):.3f}")

    correlations = []
    for picture in chosen:
        maps = [
            lines[0]["map"]["values"]
            for lines in both(device, "explain", str(picture), "--caption=A")
        ]
        correlations.append(statistics.correlation(*maps))
    print("correlation of rollout maps:", " ".join(f"{c:.3f}" for c in sorted(correlations)))
    print(f"  mean {statistics.mean(correlations):.4f}, lowest {min(correlations):.4f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--split", default="valid")
    parser.add_argument("--pictures", type=int, default=20)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--adapter", type=Path, default=ROOT / "models/quick")
    main(**vars(parser.parse_args()))
