"""What a user would write in place of `convert`: convert_script.py SOURCE TARGET COLUMNS."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import orjson

Array = Any
NUMPY = orjson.OPT_SERIALIZE_NUMPY
# A dense float tensor's, with two sizes that take four bytes each.
TBF_HEADER = 15


def read_safetensors(path: Path) -> Array:
    with path.open("rb") as file:
        start = 8 + int.from_bytes(file.read(8), "little")
    return np.memmap(path, "<f4", "r", start)


def read_csv(path: Path) -> Array:
    with path.open("rb") as file:
        return np.array([np.array(orjson.loads(b"[%b]" % line), np.float32) for line in file])


def write_safetensors(array: Array, file: Any) -> None:
    entry = {"dtype": "F32", "shape": array.shape, "data_offsets": [0, array.nbytes]}
    header = orjson.dumps({"tensor": entry})
    file.write(len(header).to_bytes(8, "little") + header)
    write_parts(array, file, "<f4")


def write_npy(array: Array, file: Any) -> None:
    header = {"descr": "<f4", "fortran_order": False, "shape": array.shape}
    np.lib.format.write_array_header_1_0(file, header)
    write_parts(array, file, "<f4")


def write_tbf(array: Array, file: Any) -> None:
    rows, columns = ((size | 1 << 31).to_bytes(4, "big") for size in array.shape)
    file.write(b"\x06\x01\x02\x01x" + rows + b"\x01y" + columns)
    write_parts(array, file, ">f4")


def write_json(array: Array, file: Any) -> None:
    value = {"type": "tensor<float>(x[{}],y[{}])".format(*array.shape)}
    file.write(orjson.dumps(value | {"values": np.asarray(array, np.float32)}, option=NUMPY))


def write_hex(array: Array, file: Any) -> None:
    write_parts(array, file, ">f4", lambda part: part.tobytes().hex().upper().encode())


def write_csv(array: Array, file: Any) -> None:
    def lines(part: Array) -> bytes:
        return orjson.dumps(part, option=NUMPY)[2:-2].replace(b"],[", b"\n") + b"\n"

    write_parts(array, file, "<f4", lines)


def write_parts(
    array: Array, file: Any, dtype: str, form: Callable[[Array], Any] = memoryview
) -> None:
    """Parts that stay in the cache."""
    for start in range(0, len(array), 128):
        file.write(form(np.asarray(array[start : start + 128], dtype)))


READERS: dict[str, Callable[[Path], Array]] = {
    "npy": lambda path: np.load(path, "r"),
    "safetensors": read_safetensors,
    "tbf": lambda path: np.memmap(path, ">f4", "r", TBF_HEADER),
    "hex": lambda path: np.frombuffer(bytes.fromhex(path.read_text()), ">f4"),
    "json": lambda path: np.array(orjson.loads(path.read_bytes())["values"], np.float32),
    "csv": read_csv,
}
WRITERS = {
    "npy": write_npy,
    "safetensors": write_safetensors,
    "tbf": write_tbf,
    "hex": write_hex,
    "json": write_json,
    "csv": write_csv,
}


def read(path: Path, columns: int) -> Array:
    return READERS[path.suffix[1:]](path).reshape(-1, columns)


def write(array: Array, path: Path) -> None:
    with path.open("wb") as file:
        WRITERS[path.suffix[1:]](array, file)


if __name__ == "__main__":
    write(read(Path(sys.argv[1]), int(sys.argv[3])), Path(sys.argv[2]))
