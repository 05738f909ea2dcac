"""Writes the first inputs of the target `calls` into the folder given. Needs pyarrow."""

import sys
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

SCENARIO = Path(__file__).parents[1] / "clients/scenario"
GRIDS = pa.FixedShapeTensorArray.from_numpy_ndarray(np.ones((2, 2, 3), np.float32))
RAGGED = pa.struct({"data": pa.list_(pa.bool_()), "shape": pa.list_(pa.int32(), 2)})
COLUMNS = [
    ("name", pa.array(["longer than a view holds", None], pa.string_view())),
    ("name", pa.array(["a", "a"]).dictionary_encode()),
    ("name", pc.run_end_encode(pa.array(["a", "a"], pa.large_string()))),
    ("html", pa.nulls(2)),
    ("year", pa.array([Decimal(1), None])),
    ("created_at", pa.array([datetime(2024, 1, 1, tzinfo=UTC), None])),
    ("thumbnail", pa.array([b"ab", b"cd"], pa.binary(2))),
    ("vector", pa.array([[1.0] * 8, None], pa.list_(pa.float16(), 8))),
    ("scores", pa.array([[1.0], []], pa.list_view(pa.float32()))),
    ("tokens", pa.array([[[1, 2]], []], pa.large_list(pa.list_(pa.int8())))),
    ("terms", pa.array([{"a": 1.0}, {}], pa.map_(pa.string(), pa.float32()))),
    ("terms", pa.array([{"indices": [1], "values": [0.5]}, None])),
    ("grid", GRIDS),
    ("tokens", pa.array([{"data": [True, False], "shape": [1, 2]}, None], RAGGED)),
]

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
for number, (name, column) in enumerate(COLUMNS):
    extension = {"ARROW:extension:name": "arrow.variable_shape_tensor"}
    field = pa.field(name, column.type, metadata=extension if column.type == RAGGED else None)
    schema = pa.schema([("sku", pa.int8()), ("part", pa.int8()), field])
    with pa.ipc.new_stream(folder / f"table-{number}", schema) as stream:
        stream.write(pa.record_batch([[1, 2], [1, 2], column], schema))
lines = [(SCENARIO / name).read_bytes().splitlines() for name in ("rows.jsonl", "query.json")]
for number, line in enumerate([*lines[0], *lines[1], b'{"sku":1,"part":2}']):
    (folder / f"records-{number}").write_bytes(bytes([number, 1, number, 8, 0, 0]) + line)
(folder / "result").write_bytes((SCENARIO / "result.json").read_bytes())
