"""Runs each example as a user would, and reads its output without tensorwire."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import vespa_feed
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

HERE = Path(__file__).parent


def run(script, *args):
    command = [sys.executable, HERE / script, *args]
    return subprocess.check_output(command, text=True)


def bfloat16(array):
    return (array.view(np.uint32) >> 16).astype(">u2").tobytes()


def floats(hex_text):
    return (np.frombuffer(bytes.fromhex(hex_text), ">u2").astype(np.uint32) << 16).view(np.float32)


def test_stream_weights(tmp_path):
    printed = run(
        "stream_weights.py", tmp_path / "words.tbf", "--address", os.environ["TENSORWIRE_ADDRESS"]
    )
    assert printed.endswith(f"All {30522 * 384} cells equal numpy's.\n")
    model = load_file(
        hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", "model.safetensors")
    )
    header = bytes.fromhex("06 02 02  02 6430 8000773A  02 6431 80000180")
    cells = bfloat16(model["embeddings.word_embeddings.weight"])
    same = (tmp_path / "words.tbf").read_bytes() == header + cells
    assert same


def test_vespa_feed(tmp_path):
    run(
        "vespa_feed.py",
        HERE / "sentences.txt",
        tmp_path / "feed.jsonl",
        "--tensorwire",
        os.environ["TENSORWIRE_BIN"],
    )
    puts = [json.loads(line) for line in (tmp_path / "feed.jsonl").read_bytes().splitlines()]
    sentences = (HERE / "sentences.txt").read_text("utf-8").splitlines()
    assert [put["put"] for put in puts] == [f"id:example:sentence::{n}" for n in range(6)]

    embedder = vespa_feed.Embedder()
    for put, sentence in zip(puts, sentences, strict=True):
        fields, tokens = put["fields"], embedder.token_vectors(sentence)
        mean = tokens.mean(axis=0)
        assert fields["text"] == sentence
        # Cutting to bfloat16 loses less than 2^-7 of a value.
        close = {"rtol": 2**-7, "atol": 1e-6}
        embedding = floats(fields["embedding"]["values"])
        np.testing.assert_allclose(embedding, mean / np.linalg.norm(mean), **close)
        assert bytes.fromhex(fields["bits"]["values"]) == np.packbits(embedding > 0).tobytes()
        blocks = fields["tokens"]["blocks"]
        assert list(blocks) == [str(n) for n in range(len(tokens))]
        for block, vector in zip(blocks.values(), tokens, strict=True):
            np.testing.assert_allclose(floats(block), vector / np.linalg.norm(vector), **close)

    # The sentences come in pairs on one subject, and each must be nearest to its partner.
    embeddings = np.array([floats(put["fields"]["embedding"]["values"]) for put in puts])
    assert (embeddings @ embeddings.T - np.eye(6)).argmax(axis=1).tolist() == [1, 0, 3, 2, 5, 4]
