"""Caption through a real llama-server, which this script starts on loopback.

usage: try_server.py LLAMA_SERVER [MODEL]     needs gguf, ml_dtypes, safetensors and huggingface_hub

conda-forge's package llama.cpp has the server. MODEL is a SmolVLM on the hub, which is converted.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import smolvlm_gguf
from desktop import BINARY, PATIENCE_S, ROOT
from huggingface_hub import snapshot_download

KEY = "only-for-this-trial"


@contextmanager
def serving(program: str, *flags: object) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [program, "--host", "127.0.0.1", "--port", port, "--api-key", KEY, "-c", 4096, *flags]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen([str(part) for part in command], stderr=subprocess.DEVNULL) as server:
        try:
            for _ in range(PATIENCE_S):
                assert server.poll() is None, "llama-server stopped"
                try:
                    direct.open(f"http://127.0.0.1:{port}/health").close()
                    break
                except OSError:
                    time.sleep(1)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def caption(address: str, key: str, *flags: str) -> subprocess.CompletedProcess[str]:
    command = [str(BINARY), "caption", str(ROOT / "assets/samples/coffee.jpg"), "--json"]
    command += ["--server", address, "--server-timeout=600", "--no-book", "--seed=1", "-n=3"]
    environment = os.environ | {"PUNCHLINE_SERVER_KEY": key}
    done = subprocess.run([*command, *flags], env=environment, capture_output=True, text=True)
    print(done.stderr, done.stdout, sep="", flush=True)
    return done


def is_the_server_s(done: subprocess.CompletedProcess[str]) -> bool:
    return {one["source"] for one in json.loads(done.stdout)["captions"]} == {"server"}


def main(program: str, model: str = "HuggingFaceTB/SmolVLM-500M-Instruct") -> None:
    with tempfile.TemporaryDirectory() as folder:
        decoder, eye = Path(folder, "decoder.gguf"), Path(folder, "eye.gguf")
        published = snapshot_download(model, allow_patterns=["*.json", "model.safetensors"])
        smolvlm_gguf.write(Path(published), decoder, eye)
        with serving(program, "-m", decoder, "--mmproj", eye) as address:
            assert "refused access" in caption(address, "wrong").stderr
            done = caption(address, KEY, "--candidates=3")
            assert is_the_server_s(done) and "local model" not in done.stderr
        # With one slot, it refuses to give several replies at once.
        with serving(program, "-m", decoder, "--parallel", 1) as address:
            done = caption(address, KEY, "--candidates=5", "--hashtag=blessed")
            assert is_the_server_s(done) and "local model's description" in done.stderr


if __name__ == "__main__":
    main(*sys.argv[1:])
