"""Runs each example as a user would, and reads its output without tensorwire."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from stand_in import StandIn, floats

HERE = Path(__file__).parent
PRINTED = r"print\(.*\)  # (.*)"


def run(script, *args):
    command = [sys.executable, HERE / script, *args]
    return subprocess.check_output(command, text=True)


@contextmanager
def serving(*arguments):
    flags = "--listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0", "--log-format", "json"
    command = [os.environ["TENSORWIRE_BIN"], *arguments, *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as server:
        try:
            yield json.loads(server.stderr.readline())["grpc"]
        finally:
            server.terminate()


def bfloat16(array):
    return (array.view(np.uint32) >> 16).astype(">u2").tobytes()


def word_vectors():
    model = hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", "model.safetensors")
    return load_file(model)["embeddings.word_embeddings.weight"]


def test_stream_weights(tmp_path):
    printed = run(
        "stream_weights.py", tmp_path / "words.tbf", "--address", os.environ["TENSORWIRE_ADDRESS"]
    )
    assert printed.endswith(f"All {30522 * 384} cells equal numpy's.\n")
    header = bytes.fromhex("06 02 02  02 6430 8000773A  02 6431 80000180")
    cells = bfloat16(word_vectors())
    same = (tmp_path / "words.tbf").read_bytes() == header + cells
    assert same


def test_cell_types(tmp_path):
    vectors = word_vectors()[2000:5000]
    np.save(tmp_path / "sample.npy", vectors)
    flags = "--plot", tmp_path / "plot.svg", "--address", os.environ["TENSORWIRE_ADDRESS"]
    rows = [
        line.split(" | ")
        for line in run("cell_types.py", tmp_path / "sample.npy", *flags).splitlines()[2:]
    ]
    assert [int(row[1]) for row in rows] == [1536, 768, 384, 384, 384, 192, 48]
    full, half, scaled, plain, *_, bits = (float(row[2]) for row in rows)
    assert full == 1 and half > 0.98 and scaled > plain > bits

    queries, documents = np.split(np.random.default_rng(0).permutation(vectors), [200])
    exact = np.argsort(-queries @ (documents / np.linalg.norm(documents, axis=1)[:, None]).T)[
        :, :10
    ]
    found = [
        np.argsort(((query > 0) != (documents > 0)).sum(1), kind="stable")[:10] for query in queries
    ]
    assert abs(np.mean([np.isin(*pair) for pair in zip(exact, found, strict=True)]) - bits) < 0.002
    assert "packed bits" in (tmp_path / "plot.svg").read_text()


def test_readme(capsys):
    page = (HERE / "../README.md").read_text()
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL))
    mapping = (HERE / "app/passages.toml").read_text().splitlines()
    assert set(blocks["toml"].splitlines()) <= set(mapping)
    with serving("serve", "--mappings", HERE / "app") as address:
        exec(blocks["python"].replace("127.0.0.1:50051", address), {})  # noqa: S102
    assert capsys.readouterr().out.splitlines() == re.findall(PRINTED, page)


def test_tutorial(tmp_path, monkeypatch, capsys):
    """All but its first block, which installs. `vespa feed` and Vespa itself are stood in for."""
    page = (HERE / "../docs/tutorial.md").read_text()
    monkeypatch.chdir(shutil.copytree(HERE / "tutorial", tmp_path / "tutorial"))
    monkeypatch.syspath_prepend(".")
    binary, names, address = os.environ["TENSORWIRE_BIN"], {}, ""
    with ExitStack() as stack:
        vespa = stack.enter_context(StandIn())
        threading.Thread(target=vespa.serve_forever).start()
        stack.callback(vespa.shutdown)
        host = f"127.0.0.1:{vespa.server_port}"
        for language, code in re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL)[1:]:
            if language == "toml":
                assert code == Path("app/sentences.toml").read_text()
            elif language == "python":
                exec(  # noqa: S102
                    code.replace("localhost:8080", host).replace("127.0.0.1:50051", address), names
                )
            elif code.endswith("&\n"):
                address = stack.enter_context(serving(*shlex.split(code)[1:-1]))
            else:
                feed = f"curl --fail --silent --data-binary @- {host}/feed"
                code = code.replace("tensorwire", shlex.quote(binary)).replace("vespa feed -", feed)
                subprocess.run(["bash", "-euo", "pipefail", "-c", code], check=True)
    assert capsys.readouterr().out.splitlines() == re.findall(PRINTED, page)
    assert list(vespa.documents) == [f"id:tutorial:sentence::{n}" for n in range(7)]
    for fields in vespa.documents.values():
        vector = names["embed"](fields["text"])
        # Cutting to bfloat16 loses less than 2^-7 of a value.
        stored = floats(fields["embedding"]["values"], 2)
        np.testing.assert_allclose(stored, vector / np.linalg.norm(vector), rtol=2**-7, atol=1e-6)
        assert bytes.fromhex(fields["bits"]["values"]) == np.packbits(vector > 0).tobytes()
