"""The checks of tests/weights, which runs this in a scratch folder."""

import io
import itertools
import json
import os
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import safetensors.numpy
from huggingface_hub import hf_hub_download

FLOATS = ["f2", "f4", "f8"]
INTEGERS = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]
random = np.random.default_rng(5)


def run(*arguments, stdin=b""):
    command = [os.environ["TENSORWIRE_BIN"], *arguments]
    return subprocess.run(command, input=stdin, capture_output=True, check=False)


def tensorwire(*arguments, stdin=b""):
    result = run(*arguments, stdin=stdin)
    assert (result.returncode, result.stderr) == (0, b""), (arguments, result.stderr)
    return result.stdout


def convert(data, source, target, *flags):
    return tensorwire("convert", "-", "-", "--from", source, "--to", target, *flags, stdin=data)


def saved(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def loaded(data):
    return np.load(io.BytesIO(data))


def assert_same(found, expected, what):
    expected = expected.astype(expected.dtype.newbyteorder("="))
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape), what
    assert found.tobytes() == expected.tobytes(), what


def check_model():
    model = hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", "model.safetensors")
    weights = safetensors.numpy.load_file(model)
    assert len(weights) == 104
    listing = json.loads(tensorwire("inspect", model, "--json"))["tensors"]
    assert {t["name"]: tuple(t["shape"]) for t in listing} == {
        name: array.shape for name, array in weights.items()
    }
    tensorwire("convert", model, "constants")
    assert set(os.listdir("constants")) == {f"{name}.tbf" for name in weights}
    for name, array in weights.items():
        tbf = f"constants/{name}.tbf"
        cells = array.astype(">f4" if array.dtype == np.float32 else ">f8")
        assert Path(tbf).read_bytes().endswith(cells.tobytes()), name
        tensorwire("convert", tbf, "back.npy", "--element-type", array.dtype.name)
        assert_same(np.load("back.npy"), array, name)
    print(f"{len(weights)} tensors went to .tbf and back with the same bits")


def sample(code, shape):
    if code in INTEGERS:
        limits = np.iinfo(code)
        return random.integers(limits.min, limits.max, shape, code, endpoint=True)
    values = random.standard_normal(shape)
    return np.asarray(values > 0 if code == "?" else values).astype(code)


def check_npy():
    shapes = [(), (5,), (3, 11), (2, 3, 4)]
    cases = list(itertools.product([*FLOATS, *INTEGERS, "?"], "<>", "CF", [1, 2, 3], shapes))
    for case in cases:
        code, byte_order, order, version, shape = case
        array = sample(code, shape).astype(byte_order + code, order=order)
        file = saved(array, (version, 0))
        assert_same(loaded(convert(file, "npy", "npy")), array, case)
        rounding = ["--rounding", "nearest-even"]
        values = json.loads(convert(file, "npy", "json", "--cell-type", "double", *rounding))
        assert values["values"] == np.atleast_1d(array).astype("f8").tolist(), case
        if shape and version == 1:
            bits = loaded(convert(file, "npy", "npy", "--pack-bits"))
            assert_same(bits, np.packbits(array > 0, axis=-1).view("i1"), case)
        if len(shape) == 2 and version == 1:
            text = io.BytesIO(convert(file, "npy", "text"))
            assert text.readline() == b"3 11\n", case
            assert_same(np.loadtxt(text, "i1" if code == "?" else code).astype(code), array, case)
    print(f"{len(cases)} files from numpy were read, and numpy read what was written")


def check_safetensors():
    for code in [*FLOATS, *INTEGERS, "?", ml_dtypes.bfloat16]:
        array = sample(code, (3, 5))
        file = safetensors.numpy.save({"other": np.zeros(3), "w": array})
        Path("w.safetensors").write_bytes(
            convert(file, "safetensors", "safetensors", "--tensor", "w")
        )
        assert_same(safetensors.numpy.load_file("w.safetensors")["w"], array, code)
        plain = array.astype("f4") if code is ml_dtypes.bfloat16 else array
        assert_same(loaded(convert(file, "safetensors", "npy", "--tensor", "w")), plain, code)
    print("safetensors files of every dtype were read and written")


def check_refusals():
    archive = io.BytesIO()
    np.savez(archive, np.zeros(2))
    for file, cause in [
        (saved(np.array([{}])), "pickled"),
        (saved(np.zeros(2, "c8")), "complex"),
        (saved(np.array(["1"])), "strings"),
        (saved(np.zeros(2, [("é", "f4")])), "structured"),
        (saved(np.zeros(2, ml_dtypes.bfloat16)), "bfloat16"),
        (saved(np.zeros(2, "M8[s]")), "dates"),
        (saved(np.zeros((0, 2))), "empty"),
        (saved(np.zeros(2)) * 2, "several arrays"),
        (archive.getvalue(), "--from npz"),
    ]:
        result = run("convert", "-", "-", "--from", "npy", "--to", "tbf", stdin=file)
        assert result.returncode == 1 and cause in result.stderr.decode(), (cause, result.stderr)
    print("what numpy saves that is no tensor was refused")


check_model()
check_npy()
check_safetensors()
check_refusals()
