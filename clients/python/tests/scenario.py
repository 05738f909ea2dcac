"""The scenario that clients/test compares between languages. Usage: scenario.py ADDRESS OUTDIR"""

import hashlib
import sys
from pathlib import Path

import numpy as np
import pytest

from tensorwire import Client, TensorwireError

address, out = sys.argv[1], Path(sys.argv[2])
with Client(address) as client:
    embedding = (np.arange(384, dtype=np.float32) - 192) / 256
    text = client.encode(embedding, "tensor<bfloat16>(x[384])", format="hex")
    (out / "embedding.hex").write_bytes(text.encode())

    mixed = np.arange(12, dtype=np.float32).reshape(3, 4) * 0.5 - 2
    labels = ["a", "two words", "東京"]
    text = client.encode(mixed, "tensor<float>(token{},x[4])", labels=labels, format="json")
    (out / "mixed.json").write_bytes(text.encode())
    back = client.decode(text, format="json")
    np.testing.assert_array_equal(back.array, mixed, strict=True)
    assert (back.mapped_dimensions, back.indexed_dimensions) == (("token",), ("x",))
    assert back.labels == labels

    large = (np.arange(4096 * 4096) % 65521 - 32760).astype(np.float32).reshape(4096, 4096)
    encoded = client.encode(large, "float")
    (out / "large.sha256").write_text(hashlib.sha256(encoded).hexdigest())
    np.testing.assert_array_equal(client.decode(encoded).array, large, strict=True)

    rows = np.float32([[1, 2], [300, 0], [-3, 4]])
    results = client.encode_batch(rows, "tensor<int8>(x[2])", format="hex")
    lines = [item.reason if isinstance(item, TensorwireError) else item for item in results]
    (out / "batch.txt").write_text("".join(f"{line}\n" for line in lines))

    with pytest.raises(TensorwireError) as refused:
        client.encode(np.float32([0.7]), "int8")
    (out / "refused.txt").write_text(refused.value.reason)
