"""Clients are pickled, to work in other processes."""

import functools
import multiprocessing
import pickle

import grpc
import pytest
from support import PATIENCE, dense_floats, fails, ramp

from tensorwire import Client, Embedded, Retry


@pytest.mark.parametrize("method", ["spawn", "forkserver"])
@pytest.mark.parametrize("embedded", [False, True])
def test_workers_use_a_client(blocking_client, method, embedded):
    client = Embedded() if embedded else blocking_client
    client.encode(ramp(2))
    arrays = [ramp(2, size) for size in (1, 2, 3)]
    with multiprocessing.get_context(method).Pool(1) as pool:
        results = pool.map_async(client.encode_rows, arrays).get(PATIENCE)
        assert results == [[*map(dense_floats, array)] for array in arrays]
        with fails("VALUE_OUT_OF_RANGE") as caught:
            pool.apply_async(client.encode_rows, ([[1], [300]], "int8")).get(PATIENCE)
    assert caught.value.row == 1


def test_a_pickle_has_the_clients_settings(scripted):
    server = scripted("OVERLOADED")
    with Client(server.address, retry=Retry(1)) as client:
        copy = pickle.loads(pickle.dumps(client))
    with copy, fails("OVERLOADED"):
        copy.encode(ramp(2))


def test_credentials_are_pickled_as_a_function(start_server, certificates, tls_flags):
    address = start_server(*tls_flags).address
    make = functools.partial(grpc.ssl_channel_credentials, (certificates / "ca.pem").read_bytes())
    with Client(address, credentials=make) as client, pickle.loads(pickle.dumps(client)) as copy:
        assert copy.encode(ramp(2)) == dense_floats(ramp(2))
    with Client(address, credentials=make()) as client, pytest.raises(TypeError, match="partial"):
        pickle.dumps(client)
