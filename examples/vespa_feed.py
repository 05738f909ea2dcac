"""Embeds sentences, one a line, and writes a Vespa feed file for this schema:

schema sentence {
    document sentence {
        field text type string { indexing: summary }
        field embedding type tensor<bfloat16>(x[384]) { indexing: attribute }
        field bits type tensor<int8>(x[48]) { indexing: attribute }
        field tokens type tensor<bfloat16>(token{},x[384]) { indexing: attribute }
    }
}
"""

import argparse
import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Tokenizer

from tensorwire import Client, TensorwireError

MODEL = "Xenova/all-MiniLM-L6-v2"
MAX_TOKENS = 512
BATCH_SIZE = 64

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


def unit(vectors: Vectors) -> Vectors:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def fields(
    client: Client, embedder: Embedder, sentences: Sequence[str]
) -> Iterator[dict[str, Any]]:
    tokens = [embedder.token_vectors(sentence) for sentence in sentences]
    pooled = [unit(vectors.mean(axis=0)) for vectors in tokens]
    columns = {
        "embedding": client.encode_batch(pooled, "tensor<bfloat16>(x[384])", format="json_hex"),
        "bits": client.encode_batch(
            pooled, "tensor<int8>(x[48])", format="json_hex", pack_bits=True
        ),
        # With no labels the blocks are numbered, so a token that occurs twice is kept twice.
        "tokens": client.encode_batch(
            map(unit, tokens), "tensor<bfloat16>(token{},x[384])", format="json_hex"
        ),
    }
    for row, sentence in enumerate(sentences):
        document = {"text": sentence}
        for name, column in columns.items():
            tensor = column[row]
            if isinstance(tensor, TensorwireError):
                sys.exit(f"Field {name} of {sentence[:40]!r}: {tensor}")
            document[name] = json.loads(tensor)
        yield document


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("input", type=Path, help="a UTF-8 file with one sentence a line")
    parser.add_argument("output", type=Path, help="the JSON Lines file to write")
    parser.add_argument("--address", default="127.0.0.1:50051", help="the tensorwire server")
    args = parser.parse_args()

    with args.input.open(encoding="utf-8-sig") as lines:
        sentences = [line.strip() for line in lines if line.strip()]
    embedder = Embedder()

    # Renamed at the end, so that a failure leaves no feed that lacks documents.
    partial = args.output.with_name(args.output.name + ".partial")
    try:
        with Client(args.address) as client, partial.open("w", encoding="utf-8") as feed:
            for start in range(0, len(sentences), BATCH_SIZE):
                batch = fields(client, embedder, sentences[start : start + BATCH_SIZE])
                for number, document in enumerate(batch, start):
                    put = {"put": f"id:example:sentence::{number}", "fields": document}
                    print(json.dumps(put, ensure_ascii=False), file=feed)
        partial.replace(args.output)
    finally:
        partial.unlink(missing_ok=True)
    print(f"{args.output}: {len(sentences)} documents")


if __name__ == "__main__":
    main()
