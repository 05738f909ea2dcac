"""Sentence embeddings of 384 floats from all-MiniLM-L6-v2, which is fetched at the first use."""

from functools import cache
from typing import Any

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"
MAX_TOKENS = 512


@cache
def _load() -> tuple[Any, Any]:
    tokenizer = Tokenizer.from_pretrained(MODEL)
    tokenizer.padding = None
    tokenizer.truncation = None
    model = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    return tokenizer.compile(), model


def embed(text: str) -> NDArray[np.float32]:
    """The mean of its tokens' vectors, which is not of unit length."""
    tokenizer, model = _load()
    ids = np.array([tokenizer.encode(text).ids], np.int64)
    if ids.size > MAX_TOKENS:
        raise ValueError(f"{text[:40]!r}... has {ids.size} tokens; the model takes {MAX_TOKENS}")
    inputs = {
        "input_ids": ids,
        "attention_mask": np.ones_like(ids),
        "token_type_ids": np.zeros_like(ids),
    }
    return np.asarray(model.run(["last_hidden_state"], inputs)[0][0].mean(0), np.float32)
