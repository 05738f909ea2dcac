"""Rows and batches end as each item's own call would."""

import collections
import gc
import json
import mmap
import random
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
import xarray as xr
from support import comparable, dense_floats, fails, own_call, ramp

from tensorwire import Tensor, TensorwireError

FORMATS = ["binary", "hex", "json", "json_hex", "literal", "object"]
DENSE, SPARSE = "tensor<float>(x[2])", "tensor<float>(t{})"
MIXED, DEEP = "tensor<float>(t{},x[2])", "tensor<float>(a{},b{},x[2])"
F32 = pa.float32()
VECTOR = pa.list_(F32, 2)


def assert_as_own_calls(client, verb, given, items, type=None, **options):
    """Checks the batch and the rows of `given`, which holds `items`."""
    own = [own_call(getattr(client, verb), item, type, **options) for item in items]
    batch = getattr(client, f"{verb}_batch")(given, type, **options)
    assert list(map(comparable, batch)) == list(map(comparable, own))
    rows = own_call(getattr(client, f"{verb}_rows"), given, type, **options)
    bad = [row for row, outcome in enumerate(own) if isinstance(outcome, TensorwireError)]
    if verb == "encode" and "the rows before it have" in getattr(rows, "message", ""):
        sizes = [np.size(getattr(item, "array", item)) for item in items[: rows.row + 1]]
        assert sizes[-1] not in sizes[:-1] and all(row > rows.row for row in bad)
    elif bad:
        first = own[bad[0]]
        assert (rows.row, rows.reason, rows.remedies) == (bad[0], first.reason, first.remedies)
        assert rows.message == f"row {bad[0]}: {first.message}"
    elif isinstance(rows, np.ndarray):
        np.testing.assert_array_equal(rows, np.stack([tensor.array for tensor in own]), strict=True)
    else:
        assert list(map(comparable, rows)) == list(map(comparable, own))
    return own


@pytest.mark.parametrize("cell_type", ["double", "float", "bfloat16", "int8"])
@pytest.mark.parametrize("format", FORMATS)
def test_every_form_and_cell_type(client, format, cell_type):
    kinds = {
        "y[3],x[2]": ramp(4, 3, 2),
        "t{},x[2]": [ramp(blocks, 2) for blocks in (2, 0, 3, 1)],
        "t{}": [{"東京": 1.0, "a": 2.0}, {}, {"é": 3.0}],
        "b{},a{}": ramp(3, 2, 2),
    }
    for dimensions, rows in kinds.items():
        type = f"tensor<{cell_type}>({dimensions})"
        encoded = assert_as_own_calls(client, "encode", rows, rows, type, format=format)
        if format == "hex" and "{}" in type:
            assert {error.reason for error in encoded} == {"UNSUPPORTED_FORM"}
        else:
            decoded = assert_as_own_calls(client, "decode", encoded, encoded, type, format=format)
            assert client.encode_rows(decoded, format=format) == encoded


def random_item(rng):
    blocks = rng.choice([0, 1, 2, 2, 2])
    return rng.choice(
        [
            ramp(blocks, 2),
            ramp(blocks, 2).astype(">f8"),
            ramp(2),
            ramp(1, blocks, 2),
            ramp(blocks, 3),
            ramp(blocks, 2) / 2,
            np.float32(3),
            None,
            [],
            {f"é{n}": [n, 300 * rng.randrange(2)] for n in range(blocks)},
            Tensor(ramp(2, 2), labels=rng.choice([["a", "b"], ["a", "a"], ["a"], ["a", ""]])),
            Tensor(ramp(2, 2), "tensor<int8>(k{},y[2])"),
        ]
    )


@pytest.mark.parametrize(
    "type",
    [
        None,
        "int8",
        "tensor<int8>(x[2])",
        "tensor<int8>(t{},x[2])",
        "tensor(t{},x[])",
        SPARSE,
        DEEP,
        "tensor(x[",
    ],
)
def test_any_mix_of_good_and_bad_items(client, type):
    rng = random.Random(type or "")
    items = [item for _ in range(60) for item in [random_item(rng)] * rng.randint(1, 3)]
    encoded = assert_as_own_calls(client, "encode", items, items, type)
    blobs = [
        item if isinstance(item, bytes) else rng.choice([b"", b"\x06", None]) for item in encoded
    ]
    own = [comparable(own_call(client.decode, blob)) for blob in blobs]
    assert list(map(comparable, client.decode_batch(blobs))) == own


@pytest.mark.parametrize(
    "as_given", [np.asarray, list, iter, np.asfortranarray, pd.DataFrame, pl.DataFrame]
)
def test_many_messages_keep_their_order_and_count_their_rows(client, as_given):
    matrix = ramp(20_000, 24)
    texts = client.encode_rows(as_given(matrix), "tensor<int8>(x[24])", format="hex")
    assert texts == [row.tobytes().hex().upper() for row in matrix.astype("i1")]
    matrix[[17_000, 17_001, 19_999], 3] = 300
    with fails("VALUE_OUT_OF_RANGE", "row 17000: at index 3") as caught:
        client.encode_rows(as_given(matrix), "tensor<int8>(x[24])")
    assert caught.value.row == 17_000


@pytest.mark.parametrize("as_given", [list, iter, np.array, pd.Series, pa.array, pl.Series])
def test_decoded_rows_are_one_array(client, as_given):
    matrix, type = ramp(20_000, 12, dtype=ml_dtypes.bfloat16), "tensor<bfloat16>(x[12])"
    texts = client.encode_rows(matrix, type, format="hex")
    array = client.decode_rows(as_given(texts), type, format="hex")
    np.testing.assert_array_equal(array, matrix, strict=True)
    assert array.flags.writeable and array.flags.aligned and array.flags.c_contiguous
    for bad, reason in ("00", "COUNT_MISMATCH"), (None, "UNSUPPORTED_INPUT"):
        texts[17_000] = bad
        with fails(reason, "row 17000: "):
            client.decode_rows(as_given(texts), type, format="hex")


def test_an_earlier_bad_row_comes_before_one_that_cannot_be_sent(client):
    with fails("VALUE_OUT_OF_RANGE", "row 1: "):
        client.encode_rows([[1], [300], None], "int8")


def test_a_few_decoded_rows_can_be_written_to(client):
    blobs = [dense_floats(ramp(2))] * 2
    arrays = [client.decode_rows(blobs), *(tensor.array for tensor in client.decode_batch(blobs))]
    assert all(array.flags.writeable for array in arrays)


@pytest.mark.parametrize("row", [1, 8192, 9000])
@pytest.mark.parametrize(
    "other", ["tensor<float>(d0[3])", "tensor(d0[2])", "tensor<float>(y[2])", SPARSE]
)
def test_rows_to_decode_must_have_one_type(client, row, other):
    blobs = [dense_floats(ramp(2))] * row + [
        client.encode(ramp(3 if "3" in other else 2), other)
    ] * 3
    with fails("TYPE_MISMATCH", f"row {row}: "):
        client.decode_rows(blobs)
    assert [tensor.type for tensor in client.decode_batch(blobs)[row - 1 :]] == [
        "tensor<float>(d0[2])",
        *[other] * 3,
    ]


def test_no_rows(client):
    for nothing in [], iter(()), np.empty((0, 2)), pa.array([], VECTOR), pd.Series([]):
        assert client.encode_rows(nothing, DENSE) == []
    assert client.decode_rows([], MIXED) == []
    for type, options, expected in [
        ("tensor<bfloat16>(y[3],x[2])", {}, np.empty((0, 3, 2), ml_dtypes.bfloat16)),
        ("tensor<int8>(x[2])", {"unpack_bits": True, "dtype": bool}, np.empty((0, 16), bool)),
        ("tensor()", {}, np.empty(0)),
        (None, {"dtype": "f4"}, np.empty(0, "f4")),
    ]:
        np.testing.assert_array_equal(
            client.decode_rows([], type, **options), expected, strict=True
        )


def test_large_rows_among_small_ones(client):
    rows = [ramp(blocks, 128) for blocks in (3, 1030, 0, 2500, 4, 4)]
    type = "tensor<float>(t{},x[128])"
    encoded = assert_as_own_calls(client, "encode", rows, rows, type)
    decoded = assert_as_own_calls(client, "decode", encoded, encoded, type)
    assert [tensor.shape for tensor in decoded] == [row.shape for row in rows]


@pytest.mark.parametrize("size", [1, 200_000])
def test_an_iterator_may_fill_one_buffer_again(client, size):
    def arrays():
        row = np.zeros(size, np.float32)
        for row[:] in range(6):
            yield row

    def blobs():
        blob = bytearray()
        for blob[:] in expected:
            yield blob

    expected = [dense_floats(np.full(size, n)) for n in range(6)]
    assert client.encode_batch(arrays()) == client.encode_rows(arrays()) == expected
    assert client.decode_rows(blobs())[:, -1].tolist() == [*range(6)]


def test_labels_that_are_given_are_those_of_every_row(client):
    matrix = ramp(3, 2)
    own = assert_as_own_calls(client, "encode", matrix, matrix, SPARSE, labels=["a", "b"])
    assert client.decode(own[2]).labels == ["a", "b"]


@pytest.mark.parametrize(
    "keyed",
    [
        {1: ramp(2), 2: ramp(2)},
        collections.UserDict({1: ramp(2)}),
        {1: ramp(2)}.keys(),
        {1: 2.0}.items(),
        {1.0, 2.0},
        xr.Dataset({1: ("x", ramp(2))}),
        "12",
        b"12",
        bytearray(b"12"),
        Tensor(ramp(2)),
        np.array(1.0),
        1.0,
    ],
    ids=lambda value: type(value).__name__,
)
@pytest.mark.parametrize("call", ["encode_batch", "encode_rows", "decode_batch", "decode_rows"])
def test_what_is_no_list_of_tensors_is_refused(client, call, keyed):
    with fails("UNSUPPORTED_INPUT", "a list"):
        getattr(client, call)(keyed)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_table_is_rows_but_no_batch(client, frame):
    table = frame({"red": [1.0, 3.0], "fox": [2, 4]})
    with fails("UNSUPPORTED_INPUT", "encode_rows"):
        client.encode_batch(table)
    assert client.encode_rows(table, DENSE) == client.encode_rows([[1, 2], [3, 4]], DENSE)
    rows = [{"red": 1, "fox": 2}, {"red": 3, "fox": 4}]
    assert client.encode_rows(table, SPARSE) == client.encode_rows(rows, SPARSE)


def test_an_item_that_raises_fails_alone(client):
    class Broken:
        def __array__(self, *args, **options):
            raise RuntimeError("on fire")

    circle = []
    circle.append(circle)
    good, broken, endless, last = client.encode_batch([ramp(2), Broken(), circle, ramp(2)])
    assert good == last == dense_floats(ramp(2))
    assert broken.reason == endless.reason == "UNSUPPORTED_INPUT" and "on fire" in broken.message
    with fails("UNSUPPORTED_INPUT", "row 1: .*on fire") as caught:
        client.encode_rows([ramp(2), Broken()])
    assert isinstance(broken.__cause__, RuntimeError)
    assert isinstance(caught.value.__cause__, RuntimeError)


def test_what_the_iterator_raises_comes_out_as_it_is(client):
    def rows():
        yield ramp(2)
        raise OSError("disk")

    with pytest.raises(OSError, match="disk"):
        client.encode_batch(rows())


VECTORS = [[n, n + 0.5] for n in range(40)]
PAGES = [[[n, k] for k in range(n % 4)] for n in range(40)]
BOOKS = [PAGES[n : n + n % 3] for n in range(40)]
WORDS = [{f"{'é' * (n % 9)}{k}": n + k for k in range(n % 4)} for n in range(40)]
NUMBERS = [{(n - 20) * 10**k: n for k in range(n % 3) if n != 20} for n in range(40)]
IDS = [{n * 99_999 + k: n for k in range(n % 3)} for n in range(40)]
SECTIONS = [{key: PAGES[int(value) % 40] for key, value in row.items()} for row in WORDS]
STRING_MAP = pa.map_(pa.string(), F32)


def entries(rows):
    return [[{"key": key, "value": float(value)} for key, value in row.items()] for row in rows]


def arrow(type):
    return lambda rows: pa.array(rows, type)


def dictionary_keys(rows):
    plain = pa.array(rows, STRING_MAP)
    return pa.MapArray.from_arrays(plain.offsets, plain.keys.dictionary_encode(), plain.items)


COLUMNS = {
    "fixed lists": (VECTORS, DENSE, arrow(VECTOR)),
    "lists": (VECTORS, DENSE, arrow(pa.list_(F32))),
    "large lists": (VECTORS, SPARSE, arrow(pa.large_list(pa.float64()))),
    "list views": (VECTORS, DENSE, lambda rows: pa.array(rows[::-1], pa.list_view(F32))[::-1]),
    "large list views": (PAGES, MIXED, arrow(pa.large_list_view(VECTOR))),
    "chunks": (
        PAGES,
        MIXED,
        lambda rows: pa.chunked_array([rows[:9], [], rows[9:]], pa.list_(VECTOR)),
    ),
    "ragged": (PAGES, MIXED, arrow(pa.list_(pa.list_(F32)))),
    "ragged twice": (BOOKS, DEEP, arrow(pa.list_(pa.list_(VECTOR)))),
    "maps": (WORDS, SPARSE, arrow(STRING_MAP)),
    "maps with a dictionary": (WORDS, SPARSE, dictionary_keys),
    "maps of numbers": (NUMBERS, SPARSE, arrow(pa.map_(pa.int64(), F32))),
    "maps of ids": (IDS, SPARSE, arrow(pa.map_(pa.int32(), F32))),
    "maps of lists": (SECTIONS, DEEP, arrow(pa.map_(pa.large_string(), pa.list_(VECTOR)))),
    "polars arrays": (VECTORS, DENSE, lambda rows: pl.Series(rows, dtype=pl.Array(pl.Float32, 2))),
    "polars lists": (
        PAGES,
        MIXED,
        lambda rows: pl.Series(rows, dtype=pl.List(pl.List(pl.Float32))),
    ),
    "polars entries": (WORDS, SPARSE, lambda rows: pl.from_arrow(pa.array(entries(rows)))),
    "pandas arrow": (
        PAGES,
        MIXED,
        lambda rows: pd.Series(rows, dtype=pd.ArrowDtype(pa.list_(VECTOR))),
    ),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_a_column_is_read_with_no_work_for_each_row(client, name):
    rows, type, column = COLUMNS[name]
    assert client.encode_rows(column(rows)[3:], type) == [
        client.encode(row, type) for row in rows[3:]
    ]
    few, many = (lines_run(client.encode_rows, column(rows * n), type) for n in (1, 50))
    assert many - few < 1000


def lines_run(call, *args):
    count = 0

    def trace(frame, event, argument):
        nonlocal count
        # Slicing the reply is all that may be done for each row.
        count += (
            "tensorwire" in frame.f_code.co_filename and "split" not in frame.f_code.co_qualname
        )
        return trace

    sys.settrace(trace)
    try:
        call(*args)
    finally:
        sys.settrace(None)
    return count


@pytest.mark.parametrize(
    ("rows", "type", "arrow_type", "odd"),
    [
        (VECTORS, DENSE, pa.list_(F32), [None, [1, None], [1], []]),
        (PAGES, MIXED, pa.list_(pa.list_(F32)), [None, [None], [[1, None]], [[1], [2, 3]], [[1]]]),
        (WORDS, SPARSE, STRING_MAP, [None, {"a": None}, {"": 1}]),
    ],
    ids=["dense", "mixed", "sparse"],
)
def test_an_odd_row_of_a_column_fails_alone(client, rows, type, arrow_type, odd):
    for bad in odd:
        given = [*rows, bad, *rows]
        expected = [getattr(item, "reason", item) for item in client.encode_batch(given, type)]
        assert [isinstance(item, str) for item in expected] == [n == 40 for n in range(81)]
        for column in pa.array(given, arrow_type), pd.Series(given):
            results = client.encode_batch(column, type)
            assert [getattr(item, "reason", item) for item in results] == expected
            with fails(expected[40], "row 40: "):
                client.encode_rows(column, type)


@pytest.mark.parametrize("name", ["ragged", "maps", "maps of ids", "maps of lists"])
def test_a_column_may_have_been_through_pandas(client, name):
    rows, type, column = COLUMNS[name]
    assert client.encode_rows(column(rows).to_pandas(), type) == client.encode_rows(rows, type)


def test_a_row_that_pandas_left_out_is_missing(client):
    column = pd.Series([[1.0], [2.0]]).reindex([0, 5, 1])
    with fails("UNSUPPORTED_INPUT", "row 1: the tensor is missing"):
        client.encode_rows(column, SPARSE)


def test_a_masked_row_fails_alone(client):
    matrix = np.ma.array(ramp(3, 2), mask=[[0, 0], [0, 1], [0, 0]])
    own = assert_as_own_calls(client, "encode", matrix, matrix)
    assert [isinstance(item, bytes) for item in own] == [True, False, True]


def test_rows_of_an_xarray_keep_their_names_and_labels(client):
    array = xr.DataArray(ramp(3, 2, 2), {"t": ["red", "fox"]}, ["doc", "x", "t"])
    own = assert_as_own_calls(client, "encode", array, array, MIXED)
    assert own[2] == client.encode(ramp(3, 2, 2)[2].T, MIXED, labels=["red", "fox"])
    with fails("UNSUPPORTED_INPUT", "axis 0 counts the rows"):
        client.encode_rows(array.transpose(), MIXED)


@pytest.mark.parametrize(
    "kind", ["csr_matrix", "csr_array", "csc_array", "coo_matrix", "dok_array", "lil_array"]
)
def test_a_sparse_matrix_has_its_columns_for_labels(client, kind):
    dense = np.zeros((3, 30_522), np.float32)
    dense[0, [7, 30_521]], dense[2, 200] = (1, 2), 3
    matrix, rows = getattr(scipy.sparse, kind)(dense), [{7: 1, 30_521: 2}, {}, {200: 3}]
    assert client.encode_rows(matrix, SPARSE) == [client.encode(row, SPARSE) for row in rows]
    assert client.encode_rows(dense, SPARSE, drop_zeros=True) == client.encode_rows(matrix, SPARSE)
    assert client.encode_batch(matrix) == [*map(dense_floats, dense)]


def test_a_column_that_a_sparse_row_has_twice_is_summed_as_scipy_does(client):
    matrix = scipy.sparse.csr_array(([1.0, 2.0], [4, 4], [0, 2]))
    assert client.encode_rows(matrix, SPARSE) == [client.encode({4: 3}, SPARSE)]
    assert matrix.data.tolist() == [1, 2]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_messages_in_flight_behind_a_bad_row_are_freed(blocking_client):
    matrix = np.full((3 * 960, 256), 1, np.float32)
    matrix[0, 0] = 300

    def resident_after(calls):
        for _ in range(calls):
            with fails("VALUE_OUT_OF_RANGE"):
                blocking_client.encode_rows(matrix, "int8")
        gc.collect()
        return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE

    before = resident_after(20)
    assert resident_after(150) - before < 150 << 20


@pytest.mark.parametrize("cells", ["double", "float", "bfloat16", "int8"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"dtype": "f8"},
        {"dtype": "f2", "rounding": "toward_zero", "saturate": True},
        {"dtype": "i1", "rounding": "nearest_even", "scale": 0.5},
        {"dtype": "f4", "normalize": "l2"},
        {"rounding": "exact"},
        {"rounding": "nearest_even"},
        {"reinterpret": True},
        {"unpack_bits": True},
        {"reject_non_finite": True},
    ],
    ids=str,
)
def test_parsed_hits_are_decoded_as_their_json_is(embedded, cells, options):
    type = f"tensor<{cells}>(x[1],y[2])"
    digits = embedded.encode([[1, -2]], type, format="hex")
    numbers = [3, 0.1, 1.01171875, -0.0, 200, 1e39, 2**53 + 1, 10**400, np.nan, None, True, "1"]
    odd = [[1, 2], [[1]], digits, digits.lower(), digits[2:], digits * 2, f" {digits}", "é", {}]
    for values in *([[number, 1]] for number in numbers), *odd:
        hit = {"type": type, "values": values}
        for items, given in ([hit] * 2, None), ([hit] * 2, type), ([values] * 2, type):
            found = own_call(embedded.decode_rows, items, given, **options)
            # An iterator's items are each written as JSON.
            expected = own_call(embedded.decode_rows, iter(items), given, **options)
            found, expected = (
                Tensor(own) if isinstance(own, np.ndarray) else own for own in (found, expected)
            )
            assert comparable(found) == comparable(expected), items


@pytest.mark.parametrize("format", ["json", "json_hex"])
def test_parsed_hits_take_no_work_in_python_for_each(blocking_client, format):
    client = blocking_client
    matrix = ramp(500, 2)
    hits = list(map(json.loads, client.encode_rows(matrix, DENSE, format=format)))
    np.testing.assert_array_equal(client.decode_rows(hits), matrix)
    assert lines_run(client.decode_rows, hits) - lines_run(client.decode_rows, hits[:2]) < 500
