"""docs/clients/policy.md, by the table that all clients share and by what is Python's own."""

import asyncio
import contextlib
import gzip
import io
import math
import shutil
import threading
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from support import BRISK, PATIENCE, Pipe, Server, cases, dense_floats, fails, ramp

from tensorwire import AsyncClient, Client, Retry, _client, _retries

MIB = 1 << 20


def ends_as(outcome):
    return contextlib.nullcontext() if outcome == "OK" else fails(outcome)


@cases("calls")
def test_which_call(connect, scripted, case):
    server = scripted(*case["script"])
    call = getattr(connect(server.address), case["call"])
    size = case["input_bytes"] // (4 if case["call"].startswith("encode") else 2)
    cells = ramp(case.get("rows", 1), size, dtype="i1")
    texts = [row.tobytes().hex().upper() for row in cells]
    type, pick = f"tensor<int8>(x[{size}])", slice(None) if "rows" in case else 0
    with ends_as(case["outcome"]):
        if case["call"].startswith("encode"):
            assert call(cells.astype("f4")[pick], type, format="hex") == texts[pick]
        elif case["call"] == "convert":
            assert call(texts[0], type, format="hex", to_format="hex") == texts[0]
        else:
            result = call(texts[pick], type, format="hex")
            result = [item.array for item in result] if isinstance(result, list) else result
            np.testing.assert_array_equal(getattr(result, "array", result), cells[pick])
    assert server.rpcs == case["rpcs"]


@pytest.fixture(scope="module")
def versions(tmp_path_factory):
    """Servers with the mappings that all clients share, before and after a change."""
    shared = Path(__file__).parents[2] / "app"
    changed = shutil.copytree(shared, tmp_path_factory.mktemp("changed") / "app")
    (changed / "items.toml").write_text((shared / "items.toml").read_text().replace("shop", "mall"))
    with Server("--mappings", shared) as before, Server("--mappings", changed) as after:
        yield before, after


@cases("documents")
def test_documents(connect, scripted, versions, case):
    before, after = versions
    server = scripted(*case["script"], real=before, changed=after.address)
    call = getattr(connect(server.address, retry=BRISK), case["call"])
    text = "x" * (case.get("input_bytes", 0) - 40)
    rows = [{"sku": "a", "part": n, "text": text} for n in range(case.get("rows", 0))]
    with Client((after if "CHANGED" in case["script"] else before).address) as direct:
        expected = direct.encode_documents(rows, "items")
    with ends_as(case["outcome"]):
        if case["call"] == "encode_documents":
            documents = call(iter(rows) if case.get("once") else rows, "items")
            same = documents == expected and len(documents) == len(rows)
            assert same
        elif case["call"] == "decode_documents":
            hits = call(expected.lines, "items")
            same = hits.ids == expected.ids and hits.fields["text"] == [text] * len(rows)
            assert same and hits.digest == expected.digest
        else:
            assert call({"alpha": 2}, "items") == {"input.query(alpha)": 2}
    assert server.rpcs == case.get("rpcs", server.rpcs)


def test_parts_that_were_given_are_never_followed_by_another_mappings(connect, scripted, versions):
    server = scripted(*["OK"] * 3, "CHANGED", real=versions[0], changed=versions[1].address)
    rows = [{"sku": "a", "part": n, "text": "x" * 1000} for n in range(6000)]
    namespaces = set()
    with fails("MAPPING_CHANGED"):
        for part in connect(server.address).iter_documents(rows, "items"):
            namespaces.add(part.namespace)
    assert namespaces == {"shop"}


def test_a_row_that_is_too_large_even_in_pieces_fails_alone(connect, scripted):
    server = scripted("MEMORY_LIMIT", "MEMORY_LIMIT", "MEMORY_LIMIT")
    rows = [{"id": 1, "year": 1}, {"id": 2, "year": 2}]
    documents = connect(server.address).encode_documents(rows, "doc", rejects=True)
    assert [(bad.row, bad.reason) for bad in documents.rejects] == [(0, "MEMORY_LIMIT")]
    assert documents.ids == ["id:doc:doc::2"]


def test_a_column_is_halved_and_its_last_row_goes_alone(connect, scripted):
    server, matrix = scripted("REPLY_TOO_LARGE", "REPLY_TOO_LARGE"), ramp(2, 3)
    encoded = connect(server.address).encode_rows(pa.array(list(matrix)))
    assert encoded == [*map(dense_floats, matrix)]
    assert server.rpcs == ["EncodeRows", "EncodeRows", "Encode", "EncodeRows"]


@cases("retries")
def test_retries(connect, scripted, case):
    options = {key: case[key] for key in ("retry_delay_ms", "refuse_after_bytes") if key in case}
    server = scripted(*case["script"], **options)
    retry = Retry(case.get("max_attempts"), 0.001, 0.001)
    client = connect(server.address, retry=retry, timeout=case.get("timeout_ms", 60_000) / 1000)
    with ends_as(case["outcome"]):
        if "reader_bytes" in case:
            assert_streams(client, Pipe, case["reader_bytes"])
        else:
            assert client.encode(ramp(3)) == dense_floats(ramp(3))
    assert len(server.rpcs) == case["attempts"]


def assert_streams(client, reader_of, size):
    array, writer = ramp(size // 4), io.BytesIO()
    client.encode_stream(reader_of(array.tobytes()), writer, shape=array.shape, dtype="f4")
    same = writer.getvalue() == dense_floats(array)
    assert same


@pytest.fixture
def pauses(monkeypatch):
    """The blocking client's pauses, which pass on a clock of their own."""
    taken = []

    class Clock:
        sleep = taken.append

        @staticmethod
        def monotonic():
            return start + sum(taken)

    start = time.monotonic()
    monkeypatch.setattr(_client, "time", Clock)
    monkeypatch.setattr(_retries, "time", Clock)
    return taken


@pytest.mark.parametrize(("timeout", "seconds"), [(math.inf, 300), (900, 900), (100, 100)])
def test_overload_is_retried_until_the_deadline_or_for_five_minutes(
    scripted, pauses, timeout, seconds
):
    server = scripted(*["OVERLOADED"] * 1000)
    with Client(server.address, timeout=timeout) as client, fails("OVERLOADED"):
        client.encode(ramp(3))
    assert seconds - 3 <= sum(pauses) < seconds + 3
    assert len(server.rpcs) == len(pauses) + 1


def test_a_limit_on_attempts_replaces_the_five_minutes(scripted, pauses):
    server = scripted(*["OVERLOADED"] * 200)
    with Client(server.address, timeout=math.inf, retry=Retry(201)) as client:
        assert client.encode(ramp(3)) == dense_floats(ramp(3))
    assert sum(pauses) > 300


@pytest.mark.parametrize(
    ("reason", "least"),
    [("UNAVAILABLE", [0.1, 0.2, 0.4, 0.8, 1.6, 2]), ("OVERLOADED", [0.5, 0.5, 0.5, 0.8, 1.6, 2])],
)
def test_pauses_double_and_are_at_least_what_the_server_asks(scripted, pauses, reason, least):
    with Client(scripted(*[reason] * 6, retry_delay_ms=500).address) as client:
        client.encode(ramp(3))
    shares = np.divide(pauses, least)
    assert shares.min() >= 1 and shares.max() <= 1.5 and len(set(shares)) > 1


def test_a_file_goes_back_to_where_it_stood(connect, scripted):
    def file(data):
        reader = io.BytesIO(b"skip" + data)
        reader.seek(4)
        return reader

    server = scripted("UNAVAILABLE", "OVERLOADED", refuse_after_bytes=6 * MIB)
    assert_streams(connect(server.address, retry=BRISK), file, 8 * MIB)
    assert len(server.rpcs) == 3


def test_a_pipe_of_just_what_is_kept_is_sent_again(connect, scripted):
    server = scripted("OVERLOADED", refuse_after_bytes=4 * MIB)
    assert_streams(connect(server.address, retry=BRISK), lambda data: Pipe(data, 5000), 4 * MIB)
    assert len(server.rpcs) == 2


@pytest.mark.parametrize(("after", "outcome"), [(MIB, "OK"), (6 * MIB, "OVERLOADED")])
def test_a_decompressor_over_a_pipe_is_a_pipe(connect, scripted, after, outcome):
    class Unseekable(io.BytesIO):
        def seek(self, *position):
            raise io.UnsupportedOperation("seek")

    def unzipping(data):
        return gzip.GzipFile(fileobj=Unseekable(gzip.compress(data, 1)))

    client = connect(scripted("OVERLOADED", refuse_after_bytes=after).address, retry=BRISK)
    with ends_as(outcome):
        assert_streams(client, unzipping, 8 * MIB)


class Late(Pipe):
    """Its second read begins in one attempt, and ends in the next."""

    def __init__(self, data, server, failure=None):
        super().__init__(data)
        self._reads, self._failure = 0, failure
        self._reading, self._retried = threading.Event(), threading.Event()
        server.before_refusal = lambda: self._reading.wait(PATIENCE)
        server.before_reply = self._retried.set

    def read(self, size):
        data = super().read(size)
        self._reads += 1
        if self._reads == 2:
            self._reading.set()
            assert self._retried.wait(PATIENCE)
            if self._failure:
                raise self._failure
        return data


def test_a_read_that_outlasts_its_attempt_is_not_lost(connect, scripted):
    server = scripted("OVERLOADED", refuse_after_bytes=1)
    assert_streams(connect(server.address, retry=BRISK), lambda data: Late(data, server), MIB)


def test_nor_is_what_it_raises(connect, scripted):
    server = scripted("OVERLOADED", refuse_after_bytes=1)
    client = connect(server.address, retry=BRISK)
    with pytest.raises(OSError, match="disk"):
        assert_streams(client, lambda data: Late(data, server, OSError("disk")), MIB)


def test_nor_is_an_asynchronous_one(scripted):
    server, array, writer = scripted("OVERLOADED", refuse_after_bytes=1), ramp(MIB), io.BytesIO()
    late = Late(array.tobytes(), server)

    class Reader:
        async def read(self, size):
            return await asyncio.to_thread(late.read, size)

    async def main():
        async with AsyncClient(server.address, retry=BRISK) as client:
            await client.encode_stream(Reader(), writer, shape=array.shape, dtype="f4")

    asyncio.run(main())
    same = writer.getvalue() == dense_floats(array)
    assert same


def test_three_messages_of_rows_are_in_flight_and_each_is_retried(connect, scripted):
    server, matrix = scripted("OVERLOADED", "UNAVAILABLE"), ramp(3 * 960, 256)
    arrived = threading.Barrier(3, timeout=PATIENCE)
    server.before_refusal = server.before_reply = lambda: len(server.rpcs) > 3 or arrived.wait()
    assert connect(server.address, retry=BRISK).encode_rows(matrix) == [*map(dense_floats, matrix)]
    assert server.rpcs == ["EncodeRows"] * 5


def test_only_runs_of_a_batch_go_as_rows(connect, scripted):
    server = scripted()
    arrays = [ramp(size) for size in (1, 2, 3, 3, 3)]
    assert connect(server.address).encode_batch(arrays) == [*map(dense_floats, arrays)]
    assert sorted(server.rpcs) == ["EncodeBatch", "EncodeRows"]


@pytest.mark.parametrize(
    ("remedies", "message"),
    [
        ("SATURATE,WIDEN", "too big; pass saturate=True to clamp; or choose a wider cell type"),
        ("SATURATE,NOT_KNOWN_YET", "as scripted"),
    ],
)
def test_advice_is_reworded_only_if_all_of_it_is_known(connect, scripted, remedies, message):
    server = scripted("VALUE_INEXACT", metadata={"remedies": remedies, "problem": "too big"})
    with fails("VALUE_INEXACT") as caught:
        connect(server.address).encode(ramp(3))
    assert (caught.value.message, caught.value.remedies) == (message, tuple(remedies.split(",")))
