import decimal
import io
import pickle

import grpc
import ml_dtypes
import numpy as np
import pytest
from support import dense_floats, fails, ramp

from tensorwire import Tensor

SIGNED = ["f8", "f4", "f2", ml_dtypes.bfloat16, "i1", "i2", "i4", "i8"]
LAYOUTS = {
    "sliced": lambda a: a[1::2, ::3],
    "reversed": lambda a: a[::-1, ::-1],
    "fortran": np.asfortranarray,
    "big-endian": lambda a: a.astype(">f4"),
    "big-endian bfloat16": lambda a: a.astype(np.dtype(ml_dtypes.bfloat16).newbyteorder(">")),
    "transposed bfloat16": lambda a: a.astype(ml_dtypes.bfloat16).T,
    "broadcast": lambda a: np.broadcast_to(a[0], a.shape),
    "unaligned": lambda a: np.frombuffer(b"x" + a.tobytes(), a.dtype, offset=1).reshape(a.shape),
    "field": lambda a: np.rec.fromarrays([a.astype("i1"), a], names="tag,value")["value"],
    "nothing masked": np.ma.array,
}


@pytest.mark.parametrize("dtype", [*SIGNED, "u1", "u2", "u4", "u8", "?"])
def test_every_element_type_goes_both_ways(client, dtype):
    array = (ramp(2, 200) if dtype in SIGNED else abs(ramp(2, 200))).astype(dtype)
    encoded = client.encode(array, "float")
    assert encoded == dense_floats(array)
    np.testing.assert_array_equal(client.decode(encoded, dtype=dtype).array, array, strict=True)


@pytest.mark.parametrize("shape", [(5, 7), (1500, 1100)], ids=["unary", "stream"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_cells_in_row_major_order(client, layout, shape):
    array = LAYOUTS[layout](ramp(*shape))
    assert client.encode(array, "float") == dense_floats(np.asarray(array))


@pytest.mark.parametrize("size", [3, 3_000_000], ids=["unary", "stream"])
def test_a_decoded_array_is_aligned_writable_and_of_the_cells_type(client, size):
    array = client.decode(client.encode(ramp(size), "bfloat16")).array
    assert array.flags.writeable and array.flags.aligned
    np.testing.assert_array_equal(array, ramp(size, dtype=ml_dtypes.bfloat16), strict=True)


@pytest.mark.parametrize("scalar", [2.5, np.float32(2.5), np.array(2.5, ">f8")])
def test_a_scalar_keeps_its_rank(client, scalar):
    encoded = client.encode(scalar)
    assert encoded.hex() == "02004004000000000000"
    np.testing.assert_array_equal(client.decode(encoded).array, np.array(2.5), strict=True)


def test_lists_are_arrays(client):
    assert client.encode([[1, 2.5], (3, 2**60)], "float") == dense_floats(
        np.array([[1, 2.5], [3, 2**60]])
    )


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (np.ma.array([1.0, 2.0], mask=[0, 1]), "filled"),
        ([np.ma.array([1.0, 2.0], mask=[0, 1])], "filled"),
        ([1.0, np.ma.masked], "filled"),
        (np.array([1 + 2j]), "imaginary"),
        (np.array([1], np.longdouble), "astype"),
        (np.array([decimal.Decimal(1)]), "objects"),
        (np.zeros(2, "V2"), "bfloat16"),
        (np.zeros(2, ml_dtypes.float8_e4m3fn), "astype"),
        (np.zeros(2, "timedelta64[s]"), "timedelta"),
        (["1.5"], "dtype"),
        ([[1, 2], [3]], "not an array"),
        ([0.5, 2**53 + 1], "round"),
        ([-1, 2**63 + 1], "round"),
        ({1.0, 2.0}, "objects"),
        ((n for n in range(2)), "objects"),
        ([np.array([0.5]), np.array([2**53 + 1])], "round"),
        (np.broadcast_to(np.int8(0), 2**32), "size"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_would_lose_data_is_refused_with_the_way_out(client, value, cause):
    with fails("UNSUPPORTED_INPUT", cause):
        client.encode(value)


def test_an_int64_reaches_the_server_whole(client):
    with fails("VALUE_INEXACT"):
        client.encode(np.array([2**53 + 1]))


@pytest.mark.parametrize(
    "labels",
    [
        "abc",
        {"a", "b", "c"},
        dict.fromkeys("abc"),
        [1.0, 2, 3],
        [True, 2, 3],
        ["a", None, "c"],
        [b"a", b"b", b"c"],
        ["a", "b", "\ud800"],
        [("a", "b"), ("c",)],
    ],
)
def test_labels_must_be_text_or_integers_in_order(client, labels):
    with fails("UNSUPPORTED_INPUT", "labels"):
        client.encode(ramp(3), "tensor(k{})", labels=labels)


def test_a_decoded_tensor_encodes_to_the_same_bytes(client):
    type = "tensor<float>(b{},a{},y[3],x[2])"
    labels = ["\ufeffmark", " ", "東京", "😀"]
    encoded = client.encode(ramp(2, 3, 2), type, labels=np.array(labels))
    tensor = client.decode(encoded, type)
    assert tensor.type == "tensor<float>(a{},b{},x[2],y[3])"
    assert (tensor.mapped_dimensions, tensor.indexed_dimensions) == (("b", "a"), ("y", "x"))
    assert (tensor.labels, tensor.cell_type, tensor.shape) == (labels, "float", (2, 3, 2))
    np.testing.assert_array_equal(tensor.array, ramp(2, 3, 2))
    assert client.encode(tensor) == encoded
    assert client.decode(client.encode(tensor, "int8")).type == "tensor<int8>(a{},b{},x[2],y[3])"


def test_a_tensor_with_no_blocks(client):
    empty = Tensor(np.zeros((0, 4), "f4"), mapped_dimensions=["k"])
    assert client.decode(client.encode(empty)).shape == (0, 4)


def test_conversion_options_reach_the_server(client):
    def as_hex(values, type, **options):
        return client.encode(np.float32(values), type, format="hex", **options)

    assert as_hex([0.5, -1], "int8", scale=127, rounding="nearest_even") == "4081"
    assert as_hex([0.5, -1], "int8", scale=127, rounding="toward_zero") == "3F81"
    assert as_hex([3], "int8", scale=0) == "00"
    assert as_hex([300], "int8", saturate=True) == "7F"
    assert as_hex([1, -1, 0, 2, 0, 0, 0, 1], "int8", pack_bits=True) == "91"
    with fails("VALUE_NOT_FINITE"):
        as_hex([np.nan], "float", reject_non_finite=True)
    bits = client.decode("91", "tensor<int8>(x[1])", format="hex", unpack_bits=True, dtype=bool)
    assert bits.array.tolist() == [1, 0, 0, 1, 0, 0, 0, 1]


def test_a_mistaken_option_is_not_ignored(client):
    with pytest.raises(TypeError, match="scael"):
        client.encode(ramp(2), scael=127)
    with pytest.raises(TypeError, match="truncate"):
        client.encode(ramp(8), truncate=4)
    with pytest.raises(ValueError, match="json_hex"):
        client.encode(ramp(2), format="yaml")
    with fails("UNSUPPORTED_INPUT", "needs a format"):
        client.decode("[1]", "tensor<bfloat16>(x[1])")
    with fails("UNSUPPORTED_INPUT", "big-endian"):
        client.encode_stream(io.BytesIO(bytes(4)), io.BytesIO(), shape=[1], dtype=">f4")


def test_an_error_has_the_servers_words_and_can_cross_processes(client):
    with fails("VALUE_OUT_OF_RANGE", "300") as caught:
        client.encode(np.float32([1, 300]), "int8")
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.code, copy.retryable) == (grpc.StatusCode.INVALID_ARGUMENT, False)
    assert str(copy) == f"VALUE_OUT_OF_RANGE: {caught.value.message}"


def test_inspect_takes_bytes_text_and_readers(client):
    encoded = dense_floats(np.float32([[1, np.nan], [0, -3]]))
    summary = client.inspect(encoded)
    assert (summary.type, summary.cell_count) == ("tensor<float>(d0[2],d1[2])", 4)
    assert (summary.nan_count, summary.infinite_count, summary.zero_count) == (1, 0, 1)
    assert (summary.min, summary.max, summary.sum, summary.trace) == (-3, 1, -2, -2)
    assert client.inspect(io.BytesIO(encoded)) == summary
    nothing = client.inspect('["NaN"]', "tensor(x[1])", format="json")
    assert (nothing.min, nothing.sum, nothing.trace) == (None, None, None)
    with fails("TYPE_MISMATCH"):
        client.inspect(encoded, "tensor(x[4])")
