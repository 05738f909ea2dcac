"""Embeds sentences, one a line, and writes a Vespa feed file for sentence.sd."""

import argparse
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnxruntime
import pyarrow as pa
import pyarrow.parquet as pq
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"
MAX_TOKENS = 512
BATCH_SIZE = 64
SCHEMA = Path(__file__).with_name("sentence.sd")
VECTOR = pa.list_(pa.float32(), 384)
COLUMNS = pa.schema(
    {"id": pa.int64(), "text": pa.string(), "mean": VECTOR, "tokens": pa.list_(VECTOR)}
)

Vectors = NDArray[np.float32]


class Embedder:
    def __init__(self) -> None:
        tokenizer = Tokenizer.from_pretrained(MODEL)
        tokenizer.padding = None
        tokenizer.truncation = None
        self._tokenizer = tokenizer.compile()
        self._model = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))

    def token_vectors(self, sentence: str) -> Vectors:
        ids = np.array([self._tokenizer.encode(sentence).ids], np.int64)
        if ids.size > MAX_TOKENS:
            sys.exit(f"{sentence[:40]!r}... has {ids.size} tokens; the model takes {MAX_TOKENS}.")
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        return np.asarray(self._model.run(["last_hidden_state"], inputs)[0][0], np.float32)


def write_table(sentences: Sequence[str], path: Path) -> None:
    """Saves the vectors just as the model gives them."""
    embedder = Embedder()
    with pq.ParquetWriter(path, COLUMNS) as table:
        for start in range(0, len(sentences), BATCH_SIZE):
            rows = []
            for number, text in enumerate(sentences[start : start + BATCH_SIZE], start):
                tokens = embedder.token_vectors(text)
                rows.append(
                    {"id": number, "text": text, "mean": tokens.mean(0), "tokens": list(tokens)}
                )
            table.write_table(pa.Table.from_pylist(rows, COLUMNS))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", type=Path, help="a UTF-8 file with one sentence a line")
    parser.add_argument("output", type=Path, help="the JSON Lines file to write")
    parser.add_argument("--tensorwire", default="tensorwire", help="the command")
    args = parser.parse_args()

    with args.input.open(encoding="utf-8-sig") as lines:
        sentences = [line.strip() for line in lines if line.strip()]
    with TemporaryDirectory() as folder:
        table = Path(folder, "sentences.parquet")
        write_table(sentences, table)
        command = [args.tensorwire, "feed", table, "--schema", SCHEMA, "--namespace", "example"]
        command += ["--field", "embedding=mean,normalize=l2", "--field", "bits=mean,pack-bits"]
        # The blocks of a list are numbered, so a token that occurs twice is kept twice.
        command += ["--field", "tokens,normalize=l2", "--output", args.output]
        return subprocess.call(command)


if __name__ == "__main__":
    sys.exit(main())
