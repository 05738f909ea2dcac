"""What people hold, as one tensor: labels are kept, and a missing value is never a number."""

import collections
import ctypes
import enum
import gc
import subprocess
import sys

import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
import xarray as xr
from support import dense_floats, fails, ramp

from tensorwire import Tensor

SPARSE, MIXED = "tensor<int8>(t{})", "tensor<int8>(t{},x[2])"
TWO, THREE = "tensor<int8>(a{},b{})", "tensor<int8>(a{},b{},x[2])"
PAIRS = pd.MultiIndex.from_tuples([("p", 7), ("q", 8)])
MAP = pa.map_(pa.string(), pa.float32())
Token = enum.IntEnum("Token", ["RED", "FOX"])


def table(**cases):
    return [pytest.param(*case, id=name.replace("_", " ")) for name, case in cases.items()]


def cells(client, value, type, **options):
    """By address, in the order in which they were written."""
    tensor = client.decode(client.encode(value, type, **options), type)
    each = len(tensor.mapped_dimensions)
    keys = ("/".join(tensor.labels[n : n + each]) for n in range(0, len(tensor.labels), each))
    return list(zip(keys, tensor.array.tolist(), strict=True))


ONE_LEVEL = table(
    dict=({"red": 1, "fox": 2.0}, SPARSE, {"red": 1, "fox": 2}),
    other_mapping=(collections.UserDict(red=1, fox=2), SPARSE, {"red": 1, "fox": 2}),
    integer_keys=({7: 1, np.uint64(2**63): 2, -1: 3}, SPARSE, {"7": 1, str(2**63): 2, "-1": 3}),
    enum_keys=({Token.FOX: 5}, SPARSE, {"2": 5}),
    vectors=({"red": [1, 2], "fox": np.int8([3, 4])}, MIXED, {"red": [1, 2], "fox": [3, 4]}),
    pairs=([("red", 1), ("fox", 2)], SPARSE, {"red": 1, "fox": 2}),
    pairs_of_numbers=([(7, 1), (9, 2)], SPARSE, {"7": 1, "9": 2}),
    pairs_with_vectors=([(7, [1, 2])], MIXED, {"7": [1, 2]}),
    vectors_of_two=([(7, 1), (9, 2)], MIXED, {"0": [7, 1], "1": [9, 2]}),
    batches_of_one=({"red": np.int8([[1, 2]])}, MIXED, {"red": [1, 2]}),
    empty=({}, SPARSE, {}),
    empty_and_mixed=({}, MIXED, {}),
    empty_list=([], MIXED, {}),
    series=(pd.Series({"red": 1, "fox": 2}), SPARSE, {"red": 1, "fox": 2}),
    series_by_position=(pd.Series([5, 6]), SPARSE, {"0": 5, "1": 6}),
    filtered_series=(pd.Series([5, 6, 7])[1:], SPARSE, {"1": 6, "2": 7}),
    sorted_series=(pd.Series([6, 5]).sort_values(), SPARSE, {"1": 5, "0": 6}),
    nullable_series=(pd.Series({"red": 1}, dtype="Int8"), SPARSE, {"red": 1}),
    arrow_series=(pd.Series({"red": 1}, dtype="float[pyarrow]"), SPARSE, {"red": 1}),
    series_of_vectors=(pd.Series({"red": [1, 2]}), MIXED, {"red": [1, 2]}),
    frame=(pd.DataFrame([[1, 2.0]], index=["red"]), MIXED, {"red": [1, 2]}),
    frame_of_one_row=(pd.DataFrame({"red": [1], "fox": [2]}), SPARSE, {"red": 1, "fox": 2}),
    frame_on_its_side=(
        pd.DataFrame({"red": [1, 2], "fox": [3, 4]}).rename_axis(columns="t"),
        MIXED,
        {"red": [1, 2], "fox": [3, 4]},
    ),
    xarray=(
        xr.DataArray([[1, 3], [2, 4]], dims=["x", "t"], coords={"t": ["red", "fox"]}),
        MIXED,
        {"red": [1, 2], "fox": [3, 4]},
    ),
    xarray_by_position=(xr.DataArray([1], coords={"w": ["red"]}), SPARSE, {"red": 1}),
    xarray_side_coordinate=(xr.DataArray([1], {"t": ("n", ["red"])}, ["n"]), SPARSE, {"red": 1}),
    batch_of_one=([pd.Series({"red": 1})], SPARSE, {"red": 1}),
    arrow_map=(pa.scalar([("red", 1)], MAP), SPARSE, {"red": 1}),
    arrow_table=(pa.table({"red": [1], "fox": [2.0]}), SPARSE, {"red": 1, "fox": 2}),
    sparse_row=(scipy.sparse.csr_matrix([[0, 5, 0, 6]]), SPARSE, {"1": 5, "3": 6}),
    sparse_vector=(scipy.sparse.coo_array(([2, 3], ([4, 4],))), SPARSE, {"4": 5}),
    tensor_of_a_series=(Tensor(pd.Series({"red": 1})), SPARSE, {"red": 1}),
)
TWO_LEVELS = table(
    nested=({"p": {7: 1, 8: 2}, "q": {}, "r": {7: 3}}, TWO, {"p/7": 1, "p/8": 2, "r/7": 3}),
    tuples=({("p", 7): [1, 2]}, THREE, {"p/7": [1, 2]}),
    dict_of_matrices=({"p": [[1, 2], [3, 4]]}, THREE, {"p/0": [1, 2], "p/1": [3, 4]}),
    dict_of_series=({"p": pd.Series({"red": 1})}, TWO, {"p/red": 1}),
    list_of_dicts=([{"red": 1}, {"fox": 2}], TWO, {"0/red": 1, "1/fox": 2}),
    list_of_series=([pd.Series({"u": 1}), pd.Series({"v": 2})], TWO, {"0/u": 1, "1/v": 2}),
    ragged_lists=([[1, 2], [], [3]], TWO, {"0/0": 1, "0/1": 2, "2/0": 3}),
    leading_axes=(np.int8([[[1, 2]], [[3, 4]]]), THREE, {"0/0": [1, 2], "1/0": [3, 4]}),
    multi_index=(pd.Series([1, 2], PAIRS), TWO, {"p/7": 1, "q/8": 2}),
    levels_by_name=(pd.Series([1, 2], PAIRS.set_names(["b", "a"])), TWO, {"7/p": 1, "8/q": 2}),
    one_level_named=(pd.Series([1, 2], PAIRS.set_names(["b", "z"])), TWO, {"7/p": 1, "8/q": 2}),
    rows_and_columns=(pd.DataFrame({"u": {"p": 1}, "v": {"p": 2}}), TWO, {"p/u": 1, "p/v": 2}),
    series_of_dicts=(pd.Series({"p": {"red": 1}}), TWO, {"p/red": 1}),
    xarray=(xr.DataArray([[1, 2]], {"b": ["u"], "a": ["p", "q"]}), TWO, {"p/u": 1, "q/u": 2}),
    sparse_matrix=(scipy.sparse.dok_array(np.int8([[0, 5], [6, 0]])), TWO, {"0/1": 5, "1/0": 6}),
)


@pytest.mark.parametrize(("value", "type", "expected"), [*ONE_LEVEL, *TWO_LEVELS])
def test_a_containers_own_labels_are_kept(client, value, type, expected):
    assert cells(client, value, type) == list(expected.items())
    assert client.encode_batch([value] * 2, type) == [client.encode(value, type)] * 2


@pytest.mark.parametrize(
    "labels",
    [[7, 8, 9, 10], [(7, "8"), [9, 10]], np.array([[7, 8], [9, 10]]), pa.array([7, 8, 9, 10])],
    ids=["flat", "tuples", "matrix", "arrow"],
)
def test_given_labels_may_be_integers_and_tuples(client, labels):
    for value in [1, 2], pd.Series([1, 2]):
        assert cells(client, value, TWO, labels=labels) == [("7/8", 1), ("9/10", 2)]


@pytest.mark.parametrize(
    ("value", "type", "options", "cause"),
    table(
        no_type=({"red": 1}, None, {}, "no mapped dimension"),
        dense_type=({0: 5, 1: 6}, "tensor(x[2])", {}, "no mapped dimension"),
        keys_in_a_list=([collections.UserDict({0: 5})] * 2, None, {}, "no mapped dimension"),
        too_deep=({"p": {"q": 1}}, SPARSE, {}, "no mapped dimension"),
        too_shallow=({"p": 1}, TWO, {}, "more mapped"),
        long_key=({("p", "q"): 1}, SPARSE, {}, "labels"),
        too_many_levels=(pd.Series([1, 2], PAIRS), SPARSE, {}, "do not fit"),
        too_few_levels=(pd.Series({"p": 1}), TWO, {}, "do not fit"),
        dates=(pd.Series([1], pd.to_datetime(["2020"])), SPARSE, {}, "str or int"),
        missing_label=(pd.Series([1, 2], ["p", None]), SPARSE, {}, "index 1.*missing"),
        other_labels=(pd.Series({"red": 1}), SPARSE, {"labels": ["fox"]}, "of its own"),
        other_keys=({"red": 1}, SPARSE, {"labels": ["fox"]}, "of its own"),
        wide_column=(pd.DataFrame({"a": [2**53 + 1], "b": [0.5]}), None, {}, "round"),
        wide_arrow_column=(pa.table({"a": [2**53 + 1], "b": [0.5]}), None, {}, "round"),
        wide_value=({"a": 2**53 + 1, "b": 0.5}, "tensor(t{})", {}, "round"),
    ),
)
def test_what_does_not_fit_the_type_is_refused(client, value, type, options, cause):
    with fails("UNSUPPORTED_INPUT", cause):
        client.encode(value, type, **options)


@pytest.mark.parametrize("value", [{1: 1, "1": 2}, pd.Series([1, 2], ["a", "a"])])
def test_a_label_that_comes_twice_is_refused(client, value):
    with fails("DUPLICATE_ADDRESS"):
        client.encode(value, SPARSE)


def test_an_empty_label_is_refused(client):
    with fails("INVALID_REQUEST", "empty"):
        client.encode({"": 1}, SPARSE)


def test_named_axes_go_to_their_dimensions(client):
    array, type = ramp(2, 2), "tensor<float>(x[2],y[2])"
    named = xr.DataArray(array.T, dims=["y", "x"])
    for value in named, [named], named.expand_dims("batch"), named.to_pandas():
        assert client.encode(value, type) == client.encode(array, type)
    type = "tensor<float>(n[2],x[2],y[2])"
    assert client.encode([named, named], type) == client.encode([array, array], type)


@pytest.mark.parametrize(
    ("value", "index"),
    table(
        none=([1.0, None], "1"),
        nested=([[1, 2], (3, None)], r"\(1, 1\)"),
        objects=(np.array([1.0, None]), "1"),
        masked=(np.ma.array([[1, 2]], mask=[[0, 1]]), r"\(0, 1\)"),
        in_a_deque=(collections.deque([1.0, np.ma.masked]), "1"),
        na=([1.0, pd.NA], "1"),
        nat=([1.0, pd.NaT], "1"),
        arrow=(pa.array([1.0, None]), "1"),
        arrow_integers=(pa.array([None, 1, 2, None])[1:], "2"),
        arrow_booleans=(pa.array([True, None]), "1"),
        arrow_nulls=(pa.nulls(2), "0"),
        arrow_chunks=(pa.chunked_array([[1.0], [2.0, None]]), "2"),
        arrow_list=(pa.array([[1.0], None]), "1"),
        in_an_arrow_list=(pa.array([[1.0, 2], [None, 3]]), r"\(1, 0\)"),
        arrow_dictionary=(pa.array([1.0, None]).dictionary_encode(), "1"),
        in_an_arrow_dictionary=(pa.array([1.0, None]).dictionary_encode("encode"), "1"),
        arrow_scalars=(list(pa.array([1.0, None])), "1"),
        arrow_in_a_list=([pa.array([1.0, None])], r"\(0, 1\)"),
        arrow_table=(pa.table({"a": [1.0], "b": pa.array([None], "f8")}), r"\(0, 1\)"),
        nullable=(pd.Series([1.0, None], dtype="Float32"), "1"),
        nullable_array=(pd.array([1, None]), "1"),
        nullable_index=(pd.Index([1, None], dtype="Int64"), "1"),
        nullable_booleans=(pd.array([True, None]), "1"),
        pandas_arrow=(pd.Series([1.0, None], dtype="double[pyarrow]"), "1"),
        categorical=(pd.Categorical([1.0, None]), "1"),
        frame=(pd.DataFrame({"a": [1.0, 2], "b": pd.array([1, None])}), r"\(1, 1\)"),
        polars=(pl.Series([1.0, None]), "1"),
        polars_lists=(pl.Series([[1.0], [None]]), r"\(1, 0\)"),
        polars_frame=(pl.DataFrame({"a": [1.0, None]}), r"\(1, 0\)"),
    ),
)
@pytest.mark.parametrize("type", [None, SPARSE], ids=["dense", "mapped"])
def test_a_missing_value_is_refused_with_its_index(client, value, index, type):
    with fails("UNSUPPORTED_INPUT", f"at index {index}: the value is missing"):
        client.encode(value, type)


@pytest.mark.parametrize("value", [None, pd.NA, np.ma.masked, pa.scalar(None, "f4")], ids=repr)
def test_so_is_a_missing_tensor_or_block(client, value):
    with fails("UNSUPPORTED_INPUT", "tensor is missing"):
        client.encode(value)
    with fails("UNSUPPORTED_INPUT", "index 'fox'"):
        client.encode({"red": 1, "fox": value}, SPARSE)
    with fails("UNSUPPORTED_INPUT", "tensor is missing"):
        client.decode(value)


@pytest.mark.parametrize("container", [pa.array, pl.Series, pd.Series, xr.DataArray])
def test_nan_is_a_number_and_the_element_type_is_kept(client, container):
    array = np.float32([1, np.nan])
    assert client.encode(container(array)) == dense_floats(array)


def test_an_arrow_tensor_has_its_stated_shape(client):
    arrays = ramp(3, 2, 4).transpose(0, 2, 1)
    column = pa.FixedShapeTensorArray.from_numpy_ndarray(arrays)
    assert client.encode(column) == dense_floats(arrays)
    assert client.encode_rows(column) == [*map(dense_floats, arrays)]


def test_arrow_memory_is_given_back(client):
    gc.collect()
    before = pa.total_allocated_bytes()
    column = pa.chunked_array([[[1.0] * 1000] * 10] * 2)
    client.encode(column), client.encode_rows(column), client.encode(column.chunk(0))
    assert pa.total_allocated_bytes() > before
    del column
    gc.collect()
    assert pa.total_allocated_bytes() == before


class Exported:
    """Has DLPack and nothing else. Like torch, it exports nothing that has a gradient."""

    def __init__(self, array, requires_grad=False, device=1, versioned=True):
        self._array, self._device, self._versioned = array, device, versioned
        self.requires_grad = requires_grad

    def detach(self):
        return Exported(self._array, False, self._device, self._versioned)

    def __dlpack_device__(self):
        return self._device, 0

    def __dlpack__(self, **options):
        if self.requires_grad:
            raise BufferError("it has a gradient")
        options = options if self._versioned else {}
        if self._array.dtype != ml_dtypes.bfloat16:
            return self._array.__dlpack__(**options)
        capsule = self._array.view(np.uint16).__dlpack__(**options)
        name, code_at = (b"dltensor_versioned", 52) if options else (b"dltensor", 20)
        pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        address = pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, name)
        ctypes.c_uint8.from_address(address + code_at).value = 4
        return capsule


@pytest.mark.parametrize("versioned", [True, False])
@pytest.mark.parametrize("dtype", ["f4", "f2", "u2", ml_dtypes.bfloat16])
def test_dlpack(client, dtype, versioned):
    array = abs(ramp(3, 4)).astype(dtype).T
    value = Exported(array, requires_grad=True, versioned=versioned)
    assert client.encode(value) == client.encode(array)
    assert client.encode([value]) == client.encode([array])
    assert client.encode_rows(value) == client.encode_rows(array)


class Lazy(Exported):
    """Like torch's lazy zeros and fake tensors, it exports a null pointer."""

    def __dlpack__(self, **options):
        capsule = self._array.__dlpack__()
        pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        address = pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        ctypes.c_void_p.from_address(address).value = None
        return capsule


def test_a_tensor_with_no_memory_is_refused_unless_it_is_empty(client):
    with fails("UNSUPPORTED_INPUT", "no memory"):
        client.encode(Lazy(ramp(2)))
    assert client.encode_rows(Lazy(ramp(0, 2))) == []


def test_a_tensor_on_another_device_is_refused(client):
    with fails("UNSUPPORTED_INPUT", "CPU"):
        client.encode(Exported(ramp(2), device=2))


def test_none_of_these_libraries_is_imported():
    code = "import sys, tensorwire; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pandas", "polars", "pyarrow", "scipy", "torch", "xarray"} & set(loaded)
