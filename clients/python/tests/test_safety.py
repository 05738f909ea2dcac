"""The shared cases on what a call is given, on closing, and on a server that is not there."""

import asyncio
import collections
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from support import BRISK, PATIENCE, cases, dense_floats, fails, ramp

from tensorwire import AsyncClient, Client, Embedded, Tensor


def numbered(case):
    """What the case's call is given for each row, and what it must give."""
    arrays = [np.full(case["input_bytes"] // 4, n, "f4") for n in range(case.get("rows", 3))]
    encoded = [*map(dense_floats, arrays)]
    if case["call"].startswith("encode"):
        return arrays, encoded
    return [*map(bytearray, encoded)], [array.tobytes() for array in arrays]


def assert_results(results, expected):
    same = [bytes(getattr(result, "array", result)) for result in results] == expected
    assert same


@cases("reuse")
def test_a_caller_may_change_what_it_has_given(scripted, case):
    given, expected = numbered(case)

    async def main():
        async with AsyncClient(scripted(*case["script"]).address, retry=BRISK) as client:
            call, scratch, made = getattr(client, case["call"]), given[0], []
            if "rows" in case:
                results = call(given)
                scratch[:] = given[1]
                given.clear()
                return await results
            for item in given:
                scratch[:] = item
                made.append(call(scratch))
            return await asyncio.gather(*made)

    assert_results(asyncio.run(main()), expected)


@cases("reuse", having="rows")
def test_a_generator_may_fill_one_array_again(connect, scripted, case):
    given, expected = numbered(case)

    def refilled(scratch):
        for item in given:
            scratch[:] = item
            yield scratch

    client = connect(scripted(*case["script"]).address, retry=BRISK)
    assert_results(getattr(client, case["call"])(refilled(given[0].copy())), expected)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda matrix: matrix.T,
        lambda matrix: np.broadcast_to(matrix[0], (3, 2)),
        lambda matrix: np.ma.masked_array(matrix),
        lambda matrix: iter(list(matrix)),
        lambda matrix: collections.deque(matrix),
        lambda matrix: dict(enumerate(matrix)).values(),
        lambda matrix: [{"a": matrix[0, :1].reshape(())}],
        lambda matrix: [Tensor(matrix[0], labels=["a", "b"])],
        lambda matrix: [matrix[0].data],
        lambda matrix: pd.Series(list(matrix)),
        lambda matrix: pd.DataFrame(matrix, copy=False),
        lambda matrix: scipy.sparse.csr_array((matrix[0], [0, 1], [0, 2])),
    ],
)
def test_every_container_is_taken_as_it_was(server, wrap):
    matrix, type = ramp(2, 2), "tensor<float>(k{})"
    expected = Embedded().encode_rows(wrap(matrix), type)

    async def main():
        async with AsyncClient(server.address) as client:
            task = asyncio.create_task(client.encode_rows(rows=wrap(matrix), type=type))
            matrix[:] = 7
        return await task

    assert asyncio.run(main()) == expected


def test_the_asyncio_client_can_be_mocked():
    assert isinstance(mock.create_autospec(AsyncClient, instance=True).encode, mock.AsyncMock)


@cases("closing")
def test_closing(scripted, case):
    server, arrived, is_closed = scripted(*case["script"]), threading.Event(), threading.Event()
    server.before_refusal = server.before_reply = lambda: arrived.set() or is_closed.wait(PATIENCE)
    client = Client(server.address, retry=BRISK)
    with ThreadPoolExecutor(1) as pool:
        made = pool.submit(client.encode, ramp(3))
        assert arrived.wait(PATIENCE)
        client.close()
        with fails("CANCELLED", "closed"):
            client.encode(ramp(3))
        is_closed.set()
        assert made.result() == dense_floats(ramp(3))
    assert server.rpcs == case["rpcs"]
    with pytest.raises(ValueError, match="closed channel"):
        client._connection._unaries["Encode"](b"")


def test_a_closed_client_refuses_calls(server):
    async def main():
        async with AsyncClient(server.address) as client:
            pass
        with fails("CANCELLED", "closed"):
            await client.encode(ramp(3))

    asyncio.run(main())


@cases("lengths")
def test_rows_have_one_length(client, case):
    rows = [np.ones(shape, "f4") for shape in case["shapes"]]
    options = {key: case[key] for key in ("pack_bits", "truncate") if key in case}
    if case["outcome"] == "OK":
        assert len(client.encode_rows(rows, case["type"], **options)) == len(rows)
        return
    with fails(case["outcome"], case.get("says")) as caught:
        client.encode_rows(rows, case["type"], **options)
    assert caught.value.row == case["row"]


@cases("hits")
def test_hits(client, case):
    value, type = json.loads(case["json"]), case["type"]
    # With neither, None is whatever is missing.
    options = {"dtype": "f8", "format": "json" if value is None and not type else None}
    if "outcome" in case:
        with fails("UNSUPPORTED_INPUT", "missing"):
            client.decode(value, type, **options)
        return
    tensors = [client.decode(value, type, **options)]
    for tensor in tensors + client.decode_batch([value, value], type, **options):
        np.testing.assert_array_equal(tensor.array.ravel(), [*map(float, case["cells"])])


@cases("unreachable")
def test_an_unreachable_server_is_named(connect, case):
    with socket.create_server(("127.0.0.1", 0)) as port:
        address = f"localhost:{port.getsockname()[1]}"
        if not case["listens"]:
            port.close()
        client = connect(address, retry=BRISK, timeout=case.get("timeout_ms", 60_000) / 1000)
        with fails(case["code"], f"no answer from {address}: "):
            client.encode(ramp(case["input_bytes"] // 4))
