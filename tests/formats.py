"""Each file format against the program that writes it. tests/weights runs this in a scratch folder."""

import gzip
import io
import itertools
import json
import os
import subprocess
from pathlib import Path
from typing import Any

import lz4.frame
import ml_dtypes
import numpy as np
import pandas as pd
import safetensors.numpy
import scipy.sparse
import zstandard
from faiss.contrib import vecs_io
from huggingface_hub import hf_hub_download, split_state_dict_into_shards_factory
from numpy.typing import NDArray

Array = NDArray[Any]
random = np.random.default_rng(14)
MATRIX = random.standard_normal((7, 3))
INTEGERS = random.integers(-99, 99, (7, 3))


def run(*arguments: str, code: int = 0) -> subprocess.CompletedProcess[bytes]:
    command = [os.environ["TENSORWIRE_BIN"], "convert", *arguments]
    result = subprocess.run(command, capture_output=True, check=False)
    assert result.returncode == code, (arguments, result.stderr)
    return result


def assert_same(found: Array, expected: Array, what: object) -> None:
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape), what
    assert found.tobytes() == expected.tobytes(), what


def reads_as(expected: Array, file: str, *flags: str) -> None:
    result = run(file, "-", "--to", "npy", *flags)
    assert result.stderr == b"", result.stderr
    assert_same(np.load(io.BytesIO(result.stdout)), expected, (file, flags))


def refused(cause: str, code: int, *arguments: str) -> None:
    message = run(*arguments, code=code).stderr.decode()
    assert cause in message, (cause, message)


def check_npz() -> None:
    arrays: dict[str, Any] = {"w": MATRIX, "fortran": np.asfortranarray(INTEGERS), "é": MATRIX > 0}
    for save in np.savez, np.savez_compressed:
        save("one.npz", MATRIX)
        reads_as(MATRIX, "one.npz")
        save("all.npz", **arrays)
        for name, array in arrays.items():
            reads_as(array, "all.npz", "--tensor", name)
        run("all.npz", "all/", "--to", "npy")
        assert_same(np.load("all/fortran.npy"), INTEGERS, save)
    for layout in "csr", "csc", "coo", "bsr", "dia":
        scipy.sparse.save_npz("sparse.npz", scipy.sparse.coo_array(MATRIX).asformat(layout))
        refused("scipy sparse", 1, "sparse.npz", "out.tbf")
    print("numpy's archives were read, and scipy's were named")


def check_compression() -> None:
    np.save("m.npy", MATRIX)
    plain = Path("m.npy").read_bytes()
    for extension, library in ("gz", gzip), ("zst", zstandard), ("lz4", lz4.frame):
        name = f"m.npy.{extension}"
        with library.open(name, "wb") as file:
            file.write(plain)
        reads_as(MATRIX, name)
        Path("hidden.npy").write_bytes(Path(name).read_bytes())
        refused(f"ends in .{extension}", 1, "hidden.npy", "out.tbf")
        run("m.npy", name)
        with library.open(name, "rb") as file:
            assert file.read() == plain, name
    print("gzip, zstd and LZ4 went both ways")


def check_savetxt() -> None:
    special = np.array([[np.nan, np.inf, -np.inf], [-0.0, 5e-324, 1.5]])
    for name, delimiter, newline, array in itertools.product(
        ["m.txt", "m.csv", "m.txt.gz"], " ,\t;", ["\n", "\r\n"], [MATRIX, MATRIX[:, 0], special]
    ):
        np.savetxt(name, array, delimiter=delimiter, newline=newline, header="a, b\nc", footer="9")
        reads_as(array, name)
    np.savetxt("m.txt", INTEGERS, "%5d", header="a b c", comments="")
    reads_as(INTEGERS, "m.txt")
    np.savetxt("m.txt", MATRIX.astype("f4"))
    reads_as(MATRIX.astype("f4"), "m.txt", "--element-type", "float32")
    for name, delimiter in ("m.csv", ","), ("m.tsv", "\t"):
        np.save("m.npy", MATRIX)
        run("m.npy", name)
        assert_same(np.loadtxt(name, delimiter=delimiter), MATRIX, name)
    print("numpy.savetxt's files were read, and numpy.loadtxt read ours")


def check_pandas() -> None:
    """Every way to save a frame gives its values: at once, or with the flags that are asked for."""
    unasked = 0
    cases = list(
        itertools.product(
            [MATRIX, INTEGERS],
            [None, ["a", "b c", "d,e"]],
            [None, [9, 4, 6, 1, 3, 8, 2], ["a", "##b", "c d", "e,f", "4", "g", "h"]],
            [True, False],
            [True, False],
            [(",", ".", "utf-8"), (";", ",", "utf-8-sig"), ("\t", ".", "utf-16")],
        )
    )
    for case in cases:
        array, columns, labels, header, index, (sep, decimal, encoding) = case
        if index and not header and array is INTEGERS and labels and labels[0] == 9:
            continue  # Nothing tells such an index from a column.
        frame = pd.DataFrame(array, columns=columns, index=labels)
        frame.to_csv(
            "f.csv", header=header, index=index, sep=sep, decimal=decimal, encoding=encoding
        )
        answers = {
            "--first-line": "names" if header else "values",
            "--first-column": "index" if index else "values",
        }
        flags: list[str] = []
        command = [os.environ["TENSORWIRE_BIN"], "convert", "f.csv", "f.npy"]
        while (done := subprocess.run(command + flags, capture_output=True, check=False)).stderr:
            asked = [flag for flag in answers if flag.encode() in done.stderr]
            assert asked, (case, done.stderr)
            flags += [asked[0], answers.pop(asked[0])]
        assert_same(np.load("f.npy"), array, case)
        unasked += not flags
    print(f"pandas' files were read, {unasked} of them with no flag")


def check_raw_and_vectors() -> None:
    for code in "f2", "f4", "f8", "i1", "u2", "i8", ml_dtypes.bfloat16:
        array = (abs(MATRIX) * 9).astype(code)
        flags = ["--from", "raw", "--source-type", array.dtype.name, "--type", "tensor(x[],y[3])"]
        array.tofile("tofile.bin")
        np.memmap("memmap.dat", array.dtype, "w+", shape=array.shape)[:] = array
        for name in "tofile.bin", "memmap.dat":
            reads_as(array.astype("f4") if code is ml_dtypes.bfloat16 else array, name, *flags)
            run(name, "back.raw", *flags)
            assert_same(np.fromfile("back.raw", array.dtype), array.ravel(), code)
    vecs_io.fvecs_write("m.fvecs", MATRIX)
    reads_as(MATRIX.astype("f4"), "m.fvecs")
    vecs_io.ivecs_write("m.ivecs", INTEGERS)
    reads_as(INTEGERS.astype("i4"), "m.ivecs")
    # Faiss has no writer for these, so its reader is the judge.
    rows = random.integers(0, 256, (7, 5), "u1")
    Path("m.bvecs").write_bytes(b"".join(b"\5\0\0\0" + row.tobytes() for row in rows))
    reads_as(np.array(vecs_io.bvecs_mmap("m.bvecs")), "m.bvecs")
    print("raw bytes went both ways, and Faiss's vectors were read")


def check_model() -> None:
    model = hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", "model.safetensors")
    weights = safetensors.numpy.load_file(model)
    split = split_state_dict_into_shards_factory(
        weights,
        get_storage_size=lambda array: array.nbytes,
        filename_pattern="model{suffix}.safetensors",
        max_shard_size="20MB",
    )
    assert len(split.filename_to_tensors) > 2
    for shard, names in split.filename_to_tensors.items():
        safetensors.numpy.save_file({name: weights[name] for name in names}, shard)
    index = {"metadata": split.metadata, "weight_map": split.tensor_to_filename}
    Path("model.safetensors.index.json").write_text(json.dumps(index))
    run("model.safetensors.index.json", "sharded/", "--to", "npy")
    for name, array in weights.items():
        assert_same(np.load(f"sharded/{name}.npy"), array, name)

    flags = ["--cell-type", "bfloat16"]
    refused('--exclude "embeddings.position_ids"', 1, model, "half/", *flags)
    run(model, "chosen/", *flags, "--exclude", "*position_ids")
    assert len(os.listdir("chosen")) == len(weights) - 1
    safetensors.numpy.save_file({"w": MATRIX.astype(ml_dtypes.float8_e4m3fn)}, "f8.safetensors")
    refused("scales", 1, "f8.safetensors", "out.tbf")
    for small in ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2:
        np.save("f8.npy", MATRIX.astype(small))
        refused("scales", 1, "f8.npy", "out.tbf")
    print(f"a model in {len(split.filename_to_tensors)} shards was read as one")


check_npz()
check_compression()
check_savetxt()
check_pandas()
check_raw_and_vectors()
check_model()
