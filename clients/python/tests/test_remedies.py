"""Each piece of advice is read from the message, followed, and gives what the user meant."""

import ast
import pickle
import re

import numpy as np
import pytest
from support import own_call

from tensorwire import TensorwireError

BITS = np.uint8([0xB5, 0x01])


def advice(error, remedy):
    """The words for one remedy."""
    assert isinstance(error, TensorwireError)
    assert error.message.startswith(f"{error.problem}; ")
    parts = error.message.removeprefix(f"{error.problem}; ").split("; or ")
    return dict(zip(error.remedies, parts, strict=True))[remedy]


def options_in(words):
    """The first value that is named for each option."""
    found = reversed(re.findall(r'(\w+)=(True|\d+|"\w+")', words))
    return {name: ast.literal_eval(value) for name, value in found}


@pytest.mark.parametrize(
    ("value", "type", "format", "remedy", "meant"),
    [
        (BITS, "int8", "hex", "REINTERPRET", "B501"),
        ([128, 255, 1], "int8", "hex", "REINTERPRET", "80FF01"),
        (np.uint16([0x3DCC]), "bfloat16", "hex", "REINTERPRET", "3DCC"),
        ([300.0, -300.0], "int8", "hex", "SATURATE", "7F80"),
        ([2.5, 3.7], "int8", "hex", "ROUND", "0204"),
        ([0.6, -0.8], "int8", "hex", "QUANTIZE", "4C9A"),
        ({"a": [1]}, "tensor<int8>(t{},x[1])", "hex", "USE_JSON_HEX", '"blocks":{"a":"01"}}'),
        ({"'\"": 1}, "tensor<int8>(t{})", "literal", "USE_JSON", '"cells":{"\'\\"":1}}'),
    ],
)
def test_advice_on_encoding(client, value, type, format, remedy, meant):
    error = own_call(client.encode, value, type, format=format)
    options = {"format": format} | options_in(advice(error, remedy))
    assert client.encode(value, type, **options).endswith(meant)
    assert remedy != "REINTERPRET" or error.remedies[0] == remedy
    for item in client.encode_batch([value] * 2, type, format=format):
        assert (item.message, item.remedies) == (error.message, error.remedies)
    assert vars(pickle.loads(pickle.dumps(error))) == vars(error)


def test_advice_on_decoding_bits(client):
    error = own_call(client.decode, "B501", "tensor<int8>(x[2])", dtype="u1")
    options = options_in(advice(error, "REINTERPRET"))
    array = client.decode("B501", "tensor<int8>(x[2])", dtype="u1", **options).array
    np.testing.assert_array_equal(array, BITS, strict=True)


def test_advice_on_converting_names_the_target(client):
    text = "tensor<int8>(t{},x[1]):{a:[1]}"
    error = own_call(client.convert, text, format="literal", to_format="hex")
    options = options_in(advice(error, "USE_JSON_HEX"))
    assert client.convert(text, format="literal", **options).endswith('{"a":"01"}}')


def test_a_wider_type_is_named_as_each_call_has_it(client):
    assert advice(own_call(client.encode, [1e39], "float"), "WIDEN").endswith("wider cell type")
    encoded = client.encode([1e39], "double")
    assert advice(own_call(client.decode, encoded, dtype="f4"), "WIDEN").endswith("wider dtype")
    assert client.decode(encoded, dtype="f8").array.tolist() == [1e39]
    error = own_call(client.convert, encoded, to_cell_type="float")
    assert advice(error, "WIDEN").endswith("wider to_cell_type")
    assert client.convert(encoded, to_cell_type="double") == encoded


def test_advice_to_give_the_type(client):
    error = own_call(client.decode, "[1, 2]", format="json")
    assert advice(error, "GIVE_TYPE") == "give the type, with all its sizes"
    assert client.decode("[1, 2]", "tensor(x[2])", format="json").array.tolist() == [1, 2]


def test_a_streams_error_has_advice_too(client):
    error = own_call(client.encode, np.full(2 << 20, 0xB5, np.uint8), "int8")
    assert options_in(advice(error, "REINTERPRET")) == {"reinterpret": True}
