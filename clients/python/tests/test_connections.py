"""TLS, deadlines and retries."""

import contextlib
import io
import math
import queue
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from support import Pipe, dense_floats, fails, ramp

from tensorwire import Client, Retry, TensorwireError
from tensorwire.v1.codec_pb2 import EncodeStreamRequest
from tensorwire.v1.codec_pb2_grpc import CodecServiceStub

SMALL, LARGE = ramp(3), ramp(1000, 1000)
ONCE = Retry(attempts=1)
PATIENT = Retry(attempts=500, max_backoff=0.1)


@contextlib.contextmanager
def soon(action):
    timer = threading.Timer(0.3, action)
    timer.start()
    try:
        yield
    finally:
        timer.join()


def credentials(folder, *names):
    return grpc.ssl_channel_credentials(*((folder / name).read_bytes() for name in names))


def test_tls_needs_a_trusted_server(connect, start_server, certificates, tls_flags):
    address = start_server(*tls_flags).address
    client = connect(address, credentials=credentials(certificates, "ca.pem"))
    assert client.encode(LARGE) == dense_floats(LARGE)
    for wrong in (None, credentials(certificates, "other-ca.pem")):
        with fails("UNAVAILABLE"):
            connect(address, credentials=wrong, retry=ONCE).encode(SMALL)


def test_mutual_tls_needs_a_client_certificate(connect, start_server, certificates, tls_flags):
    address = start_server(*tls_flags, "--tls-client-ca", certificates / "ca.pem").address
    known = credentials(certificates, "ca.pem", "client.key", "client.pem")
    assert connect(address, credentials=known).encode(SMALL) == dense_floats(SMALL)
    with fails("UNAVAILABLE"):
        connect(address, credentials=credentials(certificates, "ca.pem"), retry=ONCE).encode(SMALL)


@pytest.mark.parametrize("array", [SMALL, LARGE], ids=["unary", "stream"])
def test_a_silent_server_meets_the_deadline(connect, array):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        client = connect(f"127.0.0.1:{silent.getsockname()[1]}", timeout=0.2)
        with fails("DEADLINE_EXCEEDED"):
            client.encode(array)


def test_a_calls_timeout_replaces_the_clients(connect, server):
    client = connect(server.address, timeout=0)
    with fails("DEADLINE_EXCEEDED"):
        client.encode(LARGE)
    assert client.encode(LARGE, timeout=math.inf) == dense_floats(LARGE)


def test_a_restarted_server_is_retried(connect, start_server):
    server = start_server()
    client = connect(server.address, retry=PATIENT)
    for array in (SMALL, LARGE):
        server.kill()
        with soon(server.start):
            assert client.encode(array) == dense_floats(array)


def test_nothing_is_retried_once_the_writer_has_bytes(connect, start_server):
    server = start_server()
    array = ramp(16_000_000)

    class Fatal(io.BytesIO):
        def write(self, data):
            if not self.tell():
                server.kill()
                server.start()
            return super().write(data)

    client, writer = connect(server.address, retry=PATIENT), Fatal()
    with fails("UNAVAILABLE"):
        client.encode_stream(io.BytesIO(array.tobytes()), writer, shape=array.shape, dtype="f4")
    assert dense_floats(array).startswith(writer.getvalue())


def test_an_absent_server_fails_by_attempts_or_by_the_deadline(connect, start_server):
    server = start_server()
    server.kill()
    with fails("UNAVAILABLE") as caught:
        connect(server.address, retry=Retry(backoff=0), timeout=math.inf).encode_rows(LARGE)
    assert caught.value.row is None
    endless = connect(server.address, retry=Retry(10**9, 0.01, 0.01), timeout=0.3)
    with pytest.raises(TensorwireError, match="^(UNAVAILABLE|DEADLINE_EXCEEDED)"):
        endless.encode_batch([SMALL])


def test_a_burst_beyond_the_budget_all_finishes(start_server):
    server = start_server("--memory-budget", "32MiB")
    array = ramp(2_000_000)
    raw, expected = array.tobytes(), dense_floats(array)

    def call(number):
        if number % 3 == 0:
            return client.encode(array) == expected
        if number % 3 == 1:
            return client.encode_rows(array.reshape(-1, 1000))[-1] == dense_floats(array[-1000:])
        writer = io.BytesIO()
        client.encode_stream(Pipe(raw), writer, shape=array.shape, dtype="f4")
        return writer.getvalue() == expected

    with Client(server.address, timeout=120) as client, ThreadPoolExecutor(60) as pool:
        assert all(pool.map(call, range(60)))
    assert "OVERLOADED" in server.metrics()


def test_an_overloaded_server_is_retried(connect, start_server):
    # Each stream holds its window, and this budget has room for one.
    address = start_server("--memory-budget", "32MiB", "--window-size", "16MiB").address
    requests = queue.SimpleQueue()
    tensor = {"shape": [1 << 30], "element_type": "ELEMENT_TYPE_INT8"}
    requests.put(EncodeStreamRequest(header={"tensor": tensor}, chunk=bytes(1 << 20)))
    with grpc.insecure_channel(address) as channel:
        held = CodecServiceStub(channel).EncodeStream(iter(requests.get, None))
        next(held)
        with fails("OVERLOADED") as caught:
            connect(address, retry=ONCE).encode(LARGE)
        assert caught.value.retryable and caught.value.retry_after > 0
        client = connect(address, retry=PATIENT)
        reader, writer = io.BytesIO(LARGE.tobytes()), io.BytesIO()
        with soon(held.cancel):
            client.encode_stream(reader, writer, shape=LARGE.shape, dtype="f4")
        requests.put(None)
    assert writer.getvalue() == dense_floats(LARGE)


@pytest.mark.parametrize("array", [SMALL, LARGE], ids=["unary", "stream"])
def test_metadata_is_sent(connect, array):
    def echo(requests, context):
        headers = dict(context.invocation_metadata())
        context.abort(grpc.StatusCode.PERMISSION_DENIED, f"{headers['team']} {headers['job']}")

    class Gateway(grpc.GenericRpcHandler):
        def service(self, details):
            return grpc.stream_stream_rpc_method_handler(echo)

    with ThreadPoolExecutor(1) as pool:
        gateway = grpc.server(pool, [Gateway()])
        port = gateway.add_insecure_port("127.0.0.1:0")
        gateway.start()
        try:
            client = connect(f"127.0.0.1:{port}", metadata=[("team", "search")])
            with fails("PERMISSION_DENIED", "search feed"):
                client.encode(array, metadata=[("job", "feed")])
        finally:
            gateway.stop(None).wait()
