"""From a model's output to a field, and back from what Vespa answers."""

import io
import json

import numpy as np
import pytest
from support import fails


def both_ways(client, value, type, **options):
    """The tensor that encode and encode_rows both give."""
    array = np.float32(value)
    encoded = client.encode(array, type, **options)
    assert client.encode_rows([array, array], type, **options) == [encoded] * 2
    return client.decode(encoded, type)


def test_truncate_and_normalize(client):
    def cells(type, **options):
        return both_ways(client, [3, -4, 12], type, truncate=True, **options).array.tolist()

    assert cells("tensor(x[2])") == [3, -4]
    assert cells("tensor(x[2])", normalize="l2") == [0.6, -0.8]
    quantized = {"normalize": "max", "scale": 127, "rounding": "nearest_even"}
    assert cells("tensor<int8>(x[2])", **quantized) == [95, -127]
    with fails("TYPE_MISMATCH"):
        client.encode([3, -4, 12], "tensor(x[2])")


def test_drop_zeros_keeps_the_other_blocks_numbers(client):
    tensor = both_ways(client, [[0, 0], [0, 1], [0, 0]], "tensor(t{},x[2])", drop_zeros=True)
    assert (tensor.labels, tensor.array.tolist()) == (["1"], [[0, 1]])


def test_leading_axes(client):
    assert both_ways(client, [[1, 2]], "tensor(x[2])").shape == (2,)
    assert both_ways(client, [[[1, 2], [3, 4]]], "tensor(t{},x[2])").labels == ["0", "1"]
    tensor = both_ways(client, [[[1, 2]], [[3, 4]]], "tensor(c{},t{},x[2])")
    assert tensor.labels == ["0", "0", "1", "0"]


@pytest.mark.parametrize("padding", [0, 1 << 20], ids=["unary", "stream"])
def test_convert_has_them_too(client, padding):
    def convert(text, type=None, **options):
        text += " " * padding
        return client.convert(text, type, format="literal", to_format="literal", **options)

    assert convert("tensor(x[8]):[1,-1,0,2,0,0,0,1]", pack_bits=True) == "tensor<int8>(x[1]):[-111]"
    assert convert("tensor(x[2]):[3,-4]", normalize="l2") == "tensor(x[2]):[0.6, -0.8]"
    assert (
        convert("tensor(x[3]):[1,2,3]", "tensor(x[2])", truncate=True) == "tensor(x[2]):[1.0, 2.0]"
    )
    assert convert("tensor(t{}):{a:0,b:1}", drop_zeros=True) == "tensor(t{}):{b:1.0}"


def test_an_object_is_the_json_with_hex(client):
    type = "tensor<int8>(t{},x[2])"
    expected = {"type": type, "blocks": {"red": "01FF"}}
    value = {"red": [1, -1]}
    assert client.encode(value, type, format="object") == expected
    assert client.encode_rows([value] * 2, type, format="object") == [expected] * 2
    assert client.encode_batch([value, None], type, format="object")[0] == expected
    assert client.convert(client.encode(value, type), to_format="object") == expected
    with pytest.raises(ValueError, match="json_hex"):
        client.encode_stream(io.BytesIO(), io.BytesIO(), shape=[1], dtype="i1", format="object")


@pytest.mark.parametrize(
    ("hit", "type", "labels", "cells"),
    [
        ('{"type": "tensor<float>(x[2])", "values": [1, -2.5]}', None, [], [1, -2.5]),
        ('{"type": "tensor<int8>(t{},x[1])", "blocks": {"😀": "FF"}}', None, ["😀"], [[-1]]),
        ('{"cells": [{"address": {"t": "a"}, "value": 0.1}]}', "tensor(t{})", ["a"], [0.1]),
        ('{"red": 0.5}', "tensor<float>(t{})", ["red"], [0.5]),
        ("[[1, 2], [3, 4]]", "tensor(x[2],y[2])", [], [[1, 2], [3, 4]]),
        ('"3F80C000"', "tensor<bfloat16>(x[2])", [], [1, -2]),
        ("[NaN, -Infinity, null]", "tensor(x[3])", [], [np.nan, -np.inf, np.nan]),
        ("0.25", None, [], 0.25),
    ],
)
def test_parsed_json_needs_no_format(client, hit, type, labels, cells):
    parsed = json.loads(hit)
    for tensor in client.decode(parsed, type), *client.decode_batch([parsed] * 2, type):
        assert tensor.labels == labels
        np.testing.assert_array_equal(tensor.array.astype(float), cells)
    assert client.inspect(parsed, type).type == tensor.type
    assert client.convert(parsed, type) == client.encode(tensor)


def test_parsed_json_is_no_other_format(client):
    with fails("UNSUPPORTED_INPUT", "parsed JSON"):
        client.decode([1, 2], "tensor(x[2])", format="hex")
    with fails("UNSUPPORTED_INPUT", "parsed JSON"):
        client.decode({"values": np.ones(2)}, "tensor(x[2])")


def test_the_sign_of_a_zero_scale_is_not_taken_from_an_earlier_call(client):
    ones, type = np.ones((2, 1), np.float32), "tensor<float>(x[1])"
    for scale, cell in (0.0, "00000000"), (-0.0, "80000000"), (0.0, "00000000"):
        assert client.encode(ones[0], type, format="hex", scale=scale) == cell
        assert client.encode_rows(ones, type, format="hex", scale=scale) == [cell, cell]
