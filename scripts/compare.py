"""Run `punchline bench` in turn with PyTorch and llama.cpp, and print the comparison as Markdown.

usage: compare.py PICTURE --pytorch PEER.py --llama NAME=LLAMA-BATCHED-BENCH... [--gguf FILE]

PEER.py takes the picture, `--dtype` and `--runs`, does the work of `bench` and prints its JSON.
Without `--gguf`, llama.cpp runs a random decoder of the same shape. It is not timed on vision.
"""

import argparse
import json
import statistics
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import same_shape_gguf as shape
from desktop import BINARY, ROOT

STAGES = ["vision_s", "prefill_s", "decode_s", "total_s"]
CANDIDATES, TOKENS = 16, 20
PATCHES, VISION_LAYERS, VISION_WIDTH, VISION_INNER, PICTURE_TOKENS = 1024, 12, 768, 3072, 64

Times = dict[str, float]


def json_from(*command: object) -> Any:
    done = subprocess.run([str(part) for part in command], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{command[0]} failed:\n{done.stderr[-2000:]}")
    return json.loads([line for line in done.stdout.splitlines() if line.startswith("{")][-1])


def llama_times(program: str, gguf: Path, prompt_tokens: int, threads: int) -> Times:
    """With the prompt shared by all sequences, as ours is. The first of its two runs warms up."""
    work = f"-npp {prompt_tokens},{prompt_tokens} -ntg {TOKENS} -npl {CANDIDATES} -pps -kvu"
    setup = f"-c 1024 -t {threads} -tb {threads} -ngl 0 --output-format jsonl"
    found = json_from(program, "-m", gguf, *work.split(), *setup.split())
    return {"prefill_s": found["t_pp"], "decode_s": found["t_tg"]}


def shares(times: Times, peak: Times, prompt_tokens: int) -> dict[str, tuple[float, float]]:
    """For each stage, the least time that its arithmetic and its weights allow, over its own."""
    keys = shape.WIDTH // shape.HEADS * shape.KEY_HEADS
    decoder = shape.LAYERS * shape.WIDTH * (2 * shape.WIDTH + 2 * keys + 3 * shape.INNER)
    step = decoder + shape.WIDTH * shape.VOCABULARY
    tower = VISION_WIDTH * (VISION_LAYERS * (4 * VISION_WIDTH + 2 * VISION_INNER) + 3 * 16 * 16)
    connector = PATCHES // PICTURE_TOKENS * VISION_WIDTH * shape.WIDTH
    attention = 2 * VISION_LAYERS * PATCHES**2 * VISION_WIDTH
    # Multiply-adds in 8 bits, multiply-adds in f32, and bytes of weights read.
    work = {
        "vision_s": (PATCHES * tower + PICTURE_TOKENS * connector, attention, tower + connector),
        "prefill_s": (prompt_tokens * decoder, 0, decoder),
        "decode_s": (TOKENS * CANDIDATES * step, 0, TOKENS * step),
    }
    least = {
        stage: (
            2 * (int8 / peak["int8_gops"] + f32 / peak["f32_gflops"]),
            read / peak["memory_gb_s"],
        )
        for stage, (int8, f32, read) in work.items()
    }
    least["total_s"] = (sum(a for a, _ in least.values()), sum(b for _, b in least.values()))
    return {s: (a / 1e9 / times[s], b / 1e9 / times[s]) for s, (a, b) in least.items()}


def main(picture: Path, pytorch: Path, llama: list[str], gguf: Path | None, rounds: int) -> None:
    weights = "Q8_0" if gguf else "Q8_0 decoder of the same shape"
    if not gguf:
        gguf = ROOT / "target/same-shape-q8_0.gguf"
        if not gguf.exists():
            shape.write(gguf.with_suffix(".part"))
            gguf.with_suffix(".part").rename(gguf)

    ours = partial(json_from, BINARY, "bench", picture, "--device=cpu", "--json", "--peak")
    first = ours()
    peer = partial(json_from, sys.executable, pytorch, picture, "--dtype")
    systems: dict[str, Callable[[], Any]] = {
        "Punchline": ours,
        "PyTorch f32": partial(peer, "float32"),
    }
    for name, program in (build.split("=", 1) for build in llama):
        systems[f"llama.cpp {name}, {weights}"] = partial(
            llama_times, program, gguf, first["prompt_tokens"], first["threads"]
        )
    runs: dict[str, list[Any]] = {name: [] for name in systems}
    for _ in range(rounds):
        for name, run in systems.items():
            runs[name].append(run())
    # Without the instructions, bf16 is many times slower, and one short run is enough to show it.
    native = any(flag in Path("/proc/cpuinfo").read_text() for flag in ["avx512_bf16", " bf16"])
    runs["PyTorch bf16"] = [peer("bfloat16", "--runs", 3 if native else 1)]

    medians = {
        name: {s: statistics.median(run[s] for run in all_runs) for s in STAGES if s in all_runs[0]}
        for name, all_runs in runs.items()
    }
    own = medians.pop("Punchline")
    peak = {
        key: max(run["cpu_peak"][key] for run in runs["Punchline"]) for key in first["cpu_peak"]
    }
    used = shares(own, peak, first["prompt_tokens"])
    table = {"Punchline": [f"{own[stage]:.2f} s" for stage in STAGES]}
    for name, times in medians.items():
        table[name] = [
            f"{times[s]:.2f} s ({times[s] / own[s]:.1f}x)" if s in times else "" for s in STAGES
        ]
    table["Punchline's share of peak arithmetic"] = [f"{used[s][0]:.0%}" for s in STAGES]
    table["Punchline's share of peak bandwidth"] = [f"{used[s][1]:.0%}" for s in STAGES]

    print(f"{first['backend']}, {first['threads']} threads, peaks", json.dumps(peak))
    print("\n| | Vision | Prefill | Decode | Total |\n|---|---|---|---|---|")
    for name, cells in table.items():
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--pytorch", type=Path, required=True)
    parser.add_argument("--llama", nargs="+", required=True)
    parser.add_argument("--gguf", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    main(**vars(parser.parse_args()))
