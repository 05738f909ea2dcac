"""What a user would run in Spark's and Ray's workers, which import this."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import orjson
import pyarrow as pa

# With more, the arrays leave the cache.
ROWS = 250


def puts(columns: Iterable[list[Any]], matrix: Any, option: int | None = None) -> list[bytes]:
    """From ids, titles, texts and years. A bare hex string is all that a dense field needs."""
    cells = matrix.view("<u2")[:, 1::2].astype(">u2")
    bits = np.packbits(matrix > 0, axis=1)
    return [
        orjson.dumps(
            {
                "put": "id:doc:doc::" + id,
                "fields": {
                    "title": title,
                    "text": text,
                    "year": year,
                    "embedding": row.data.hex(),
                    "bits": packed.data.hex(),
                },
            },
            option=option,
        )
        for id, title, text, year, row, packed in zip(*columns, cells, bits, strict=True)
    ]


def by_hand(batch: Any) -> Iterator[Any]:
    for whole in pa.table(batch).to_batches(ROWS):
        matrix = whole["vector"].flatten().to_numpy().reshape(len(whole), -1)
        lines = puts((whole[name].to_pylist() for name in ("id", "title", "text", "year")), matrix)
        yield pa.table({"operation": pa.array(lines, pa.binary()).view(pa.string())})


def no_work(line: str, batch: Any) -> Iterator[Any]:
    """Gives the same line for each row, so that the engine has as much to carry."""
    ready = pa.table({"operation": pa.repeat(line, 2 * ROWS)})
    for start in range(0, len(batch), len(ready)):
        yield ready.slice(0, len(batch) - start)


def in_spark(work: Any, batches: Iterator[Any]) -> Iterator[Any]:
    return (part for batch in batches for table in work(batch) for part in table.to_batches())
