"""No size of tensor, reply or batch needs the caller's attention."""

import json

import numpy as np
import pytest
from support import dense_floats, ramp

from tensorwire import Tensor, TensorwireError


def methods_used(server, work):
    before = server.calls()
    result = work()
    return result, set(server.calls() - before)


def test_a_reply_past_the_channels_limit_is_streamed(connect, start_server):
    server = start_server()
    client = connect(server.address)
    array = np.random.default_rng(1).random(250_000, np.float32) * 1e-12
    assert methods_used(server, lambda: client.encode(array))[1] == {"Encode"}
    text, methods = methods_used(server, lambda: client.encode(array, "double", format="json"))
    assert methods == {"Encode", "EncodeStream"} and len(text) > 4 << 20
    assert json.loads(text)["values"] == array.tolist()


@pytest.mark.parametrize("cells", [1_000_000, 3_000_000], ids=["channel's limit", "server's limit"])
def test_a_reply_that_turns_out_too_large_is_streamed(client, cells):
    text = json.dumps({"cells": [{"address": {"x": "7"}, "value": 2}]})
    array = client.decode(text, f"tensor(x[{cells}])", format="json").array
    assert (array.shape, array[7], np.count_nonzero(array)) == ((cells,), 2, 1)


def test_a_server_with_a_low_message_limit_gets_streams(connect, start_server):
    client = connect(start_server("--max-message-size", "1MiB").address)
    array = ramp(131_072, dtype="f8")
    assert client.encode(array, "float") == dense_floats(array)
    assert client.encode_batch([array, array[:2]], "float") == [
        dense_floats(array),
        dense_floats(array[:2]),
    ]


def test_a_million_labels(client):
    labels = [f"語{n}" for n in range(1_000_000)]
    tensor = client.decode(client.encode(ramp(len(labels)), "tensor<float>(k{})", labels=labels))
    assert tensor.labels == labels
    np.testing.assert_array_equal(tensor.array, ramp(len(labels)))


def test_long_labels_in_two_dimensions_survive_text(client):
    labels = [f"{n}{'東' * 5000}" for n in range(600)]
    text = client.encode(ramp(300, 5), "tensor(a{},b{},x[5])", labels=labels, format="json")
    tensor = client.decode(text, format="json")
    assert tensor.labels == labels
    np.testing.assert_array_equal(tensor.array, ramp(300, 5))


@pytest.mark.parametrize("extra", [-1, 1])
def test_a_stream_with_the_wrong_number_of_labels_fails(client, extra):
    labels = [str(n) for n in range(1000 + extra)]
    with pytest.raises(TensorwireError, match="labels") as caught:
        client.encode(ramp(1000, 1000), "tensor(k{},x[1000])", labels=labels)
    assert caught.value.code.name == "INVALID_ARGUMENT"


@pytest.mark.parametrize("blocks", [3, 3000], ids=["unary", "streams"])
def test_convert_equals_encoding_afresh(client, blocks):
    array = np.random.default_rng(2).random((blocks, 20, 10), np.float32)
    tensor = Tensor(
        array, "tensor<float>(k{},y[20],x[10])", labels=[f"é{n}" for n in range(blocks)]
    )
    encoded = client.encode(tensor)
    text = client.convert(encoded, tensor.type, to_format="json")
    assert text == client.encode(tensor, format="json")
    assert client.convert(text, format="json") == encoded
    options = {"scale": 127, "rounding": "nearest_even"}
    assert client.convert(encoded, to_cell_type="int8", **options) == client.encode(
        array, "tensor<int8>(k{},y[20],x[10])", labels=tensor.labels, **options
    )


@pytest.mark.parametrize("padding", [0, 1 << 20], ids=["unary", "streams"])
def test_convert_rounds_text_alike_at_any_size(client, padding):
    def convert(text, **options):
        return client.convert(text + " " * padding, format="literal", to_format="hex", **options)

    assert convert("tensor<bfloat16>(x[1]):[0.1]", rounding="nearest_even") == "3DCD"
    assert convert("tensor():{0.1}", to_cell_type="float") == "3FB999999999999A"


def test_bad_items_fail_alone(client):
    late = np.append(ramp(1_000_000), np.float32(0.5))
    own = Tensor(np.float32([7]), mapped_dimensions=["k"], labels=["a"])
    results = client.encode_batch([[1, 2], [300], np.array([1j]), late, own], "int8")
    assert [getattr(result, "reason", result) for result in results] == [
        bytes.fromhex("060301026430020102"),
        "VALUE_OUT_OF_RANGE",
        "UNSUPPORTED_INPUT",
        "VALUE_INEXACT",
        bytes.fromhex("050301016b01016107"),
    ]
    good, cut, not_text = client.decode_batch(
        ["01", "0", b"\xff"], "tensor<int8>(x[1])", format="hex"
    )
    assert good.array.tolist() == [1]
    assert isinstance(cut, TensorwireError) and not_text.reason == "UNSUPPORTED_INPUT"
    assert client.encode_batch([]) == []


def test_a_batch_beyond_the_message_limit_takes_few_calls(connect, start_server):
    server = start_server()
    client = connect(server.address)
    rows = ramp(5000, 1000)
    encoded = client.encode_batch(rows)
    assert encoded == [dense_floats(row) for row in rows]
    np.testing.assert_array_equal([tensor.array for tensor in client.decode_batch(encoded)], rows)
    calls = server.calls()
    assert set(calls) == {"EncodeRows", "DecodeRows"} and calls.total() < 100


def test_a_batch_whose_reply_is_too_large_is_split(client):
    sizes = [300_000] * 8 + [1, 3_000_000, 2]
    texts = [json.dumps({"type": f"tensor(x[{size}])", "cells": []}) for size in sizes]
    assert [tensor.shape[0] for tensor in client.decode_batch(texts, format="json")] == sizes
