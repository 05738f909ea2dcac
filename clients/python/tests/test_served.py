"""Documents through a server: whatever Embedded gives, at any size."""

import array
import collections
import datetime
import decimal
import enum
import inspect
import json
import math
import pickle
import subprocess
import sys
import uuid

import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
import xarray as xr
from support import Server, comparable, fails, own_call, ramp
from test_documents import ROW, VECTOR, random_table, result
from test_rows import lines_run

from tensorwire import AsyncClient, Client, Embedded, Target, Tensor

Size = enum.Enum("Size", {"SMALL": "s", "LARGE": 7})
OSLO = datetime.timezone(datetime.timedelta(hours=1))
CIRCLE = []
CIRCLE.append(CIRCLE)

VALUES = [
    *("", "é\n\"\\ ", "a\0", "\ud800", "AAH/", "12", "[1, 2]", np.str_("a"), Size.SMALL),
    *(0, -7, 2**63 - 1, 2**63, 2**64, -(2**70), 10**50, True, np.int8(3), np.True_, Size.LARGE),
    *(None, math.nan, math.inf, pd.NA, pd.NaT, np.ma.masked, object(), {1}, 1j, CIRCLE),
    *(decimal.Decimal(text) for text in ("1.50", "1E+3", "-0", "NaN")),
    *(b"", b"ab", b"\xff", bytearray(b"ab"), memoryview(b"ab"), array.array("f", [1, 2])),
    datetime.date(2024, 2, 29),
    datetime.datetime(1969, 12, 31, 23, 59, 59, 120_000),
    datetime.datetime(2024, 1, 1, 0, 30, 0, 5, OSLO),
    pd.Timestamp("2024-01-01 00:00:00.000000001Z"),
    np.datetime64("2024-02"),
    datetime.timedelta(1),
    *([], (), [1, 2], [257, 16777217], [0.1, 2.5], [1, 0.5], [math.nan, 1.0], [1.0, None], (1.0, 2.0)),
    *([True, False], ["a", "é"], ["\ud800"], [2**70, 1], [np.float32(0.1), np.float32(2)]),
    *([[1.0, 2.0], [3.0, 4.0]], [[1.0, 2.0], [3.0]], [[], []], [np.int8([1, 2]), np.int8([3, 4])]),
    *([np.int8([1, 2]), np.float32([3, 4])], [("a", 1), ("b", 2)], [["a", 0.5]], VECTOR),
    [datetime.date(2024, 2, 29), uuid.UUID(int=1)],
    *(np.array([1, 2], dtype) for dtype in ("f2", ">f4", "i8", "u1", "?", "O", "U", "c8")),
    *(np.ones(2, ml_dtypes.bfloat16), np.array(2), np.empty(0), np.empty((0, 2)), ramp(2, 2).T),
    *(np.ma.array([1, 2], mask=[0, 1]), ramp(1, 2), ramp(2, 3), ramp(4)[::2]),
    *({}, {"a": 0.5, "é" * 100: 1e-7}, {"": 1.0}, {"a": 1, "b": 0.5}, {"a": None, "b": 0.5}),
    *({"a": math.nan}, {7: 0.5, -1: 2.0}, {7: 1}, {1: 1.0, "1": 2.0}, {"\ud800": 1.0}, {True: 1}),
    *({1.5: 1}, {None: 1}, {("p", "q"): 1.0}, {"p": {"q": 1.0}}, {np.int8(7): np.float32(1)}),
    *({"a": [1.0, 2.0]}, {"a": np.int8([1, 2]), "b": np.int8([3, 4])}, {"a": "0102"}),
    *({"lat": 1.0, "lng": 2.5}, [{"seller": "x", "price": 0.1}], collections.Counter("aab")),
    *({"values": [1.0, 2.0]}, {"values": np.float32([1, 2])}, {"cells": {"a": 1.0}}, {"size": 1.0}),
    *({"indices": [3, 7], "values": [0.5, 2.0]}, {"indices": [3], "values": [0.5, 2.0]}),
    *({"indices": np.array([3]), "values": np.int8([[1, 2]])}, {"indices": [], "values": []}),
    {"type": 0, "size": 2, "indices": [1], "values": [2.0]},
    *(pd.Series({"a": 0.5}), pd.Series([1, 2]), pd.DataFrame([[1, 2]], ["a"]), pa.array([1.0, 2.0])),
    *(pa.scalar("a"), scipy.sparse.csr_matrix([[0, 0.5]]), xr.DataArray(ramp(2, 2), dims=["x", "y"])),
    *(Tensor(np.float32([1, 2]), labels=["values", "type"]), Tensor(ramp(1), labels=["p", "q"])),
    *(np.empty((100_000, 0)), np.ones([1] * 32), {"a": np.empty(0)}, Tensor(ramp(2), labels=["a"])),
]  # fmt: skip
TAKEN_BY_A_SERVER_ALONE = {
    ("tags", "[1, 0.5]"),
    ("tags", "(1.0, 2.0)"),
    ("tags", repr(VECTOR)),
    ("tags", repr([np.float32(0.1), np.float32(2)])),
    ("shares", "{'indices': [3, 7], 'values': [0.5, 2.0]}"),
}


def outcomes(documents):
    """Each row's line, or its error's place."""
    lines = iter(documents.lines.splitlines())
    bad = {error.row: (error.id, error.field) for error in documents.rejects}
    return [bad.get(row) or next(lines) for row in range(len(documents) + len(bad))]


@pytest.mark.parametrize(
    "name",
    [
        *("title", "count", "weight", "picture", "tags", "scores", "shares", "stock", "place"),
        *("offers", "embedding", "short", "tokens", "terms", "square", "pairs", "id"),
    ],
)
def test_any_value_gives_the_line_that_embedded_gives_or_fails_as_there(
    blocking_client, embedded, name
):
    rows = [{"id": 1, "year": 1, name: value} for value in VALUES]
    found, expected = (
        outcomes(door.encode_documents(rows, "doc", rejects=True))
        for door in (blocking_client, embedded)
    )
    for value, own, theirs in zip(VALUES, found, expected, strict=True):
        if own != theirs:
            # JSON has a float's digits, which a string takes, and a sparse vector travels as a map.
            assert (name, repr(value)) in TAKEN_BY_A_SERVER_ALONE, (own, theirs)


def test_binary_data_within_a_value_is_exact_or_refused(blocking_client, embedded):
    rows = [{"id": 1, "tags": [b"ab"], "pictures": [b"\xff"]}]
    lines = blocking_client.encode_documents(rows, "doc").lines
    assert lines == embedded.encode_documents(rows, "doc").lines
    for row in {"tokens": {"a": b"\0\0\0"}}, {"offers": [{"seller": b"ab"}]}:
        with fails("INVALID_VALUE", 'row 0, id "1", field') as caught:
            blocking_client.encode_documents([{"id": 1} | row], "doc")
        assert caught.value.__cause__ is not None


def test_a_tensor_goes_by_the_names_of_its_dimensions(client):
    square = Tensor(ramp(2, 2).T, indexed_dimensions=["x", "y"])
    pairs = Tensor(ramp(1), mapped_dimensions=["a", "b"], labels=["p", "q"])
    rows = [{"square": square, "pairs": pairs}, {"square": ramp(2, 2), "pairs": {"q": {"p": -125}}}]
    named, plain = client.encode_documents([{"id": 1} | row for row in rows], "doc").bodies
    assert named == plain


def test_odd_records_are_read_as_embedded_reads_them(blocking_client, embedded):
    rows = [
        *(collections.OrderedDict(id=1, year=1), pd.Series({"id": 1, "year": 1}), None, [], {}),
        *({"id": 1, "year": 1, 7: ramp(2)}, {"id": 1, 7: 1, "7": 2}, {"id": 1, 1.5: 1}),
        *(
            {"id": 1, "\ud800": 1},
            {"id": 1, "year": 1, "": ramp(2)},
            {"id": 1, "year": 1, np.str_("short"): ramp(2)},
            5,
        ),
    ]
    found, expected = (
        outcomes(door.encode_documents(rows, "doc", rejects=True))
        for door in (blocking_client, embedded)
    )
    assert found == expected


def test_each_operation_has_its_method_path_and_body(client):
    rows = [
        {"id": "a +/é", "year": 1},
        {"fields": {"weight": 0.5}, "put": "id:n:doc:g=a/b:c:d"},
        {"update": "id:n:doc:n=7:1", "create": True, "fields": {"year": {"increment": 1}}},
        {"remove": "id:n:doc::1", "condition": "doc.year==1"},
    ]
    documents = client.encode_documents(rows, "doc")
    assert documents.methods == ["POST", "POST", "PUT", "DELETE"]
    assert [path.removeprefix("/document/v1/") for path in documents.paths] == [
        "doc/doc/docid/a%20%2B%2F%C3%A9",
        "n/doc/group/a%2Fb/c%3Ad",
        "n/doc/number/7/1",
        "n/doc/docid/1?condition=doc.year%3D%3D1",
    ]
    assert list(map(json.loads, documents.bodies)) == [
        {"fields": {"year": 1}},
        {"fields": {"weight": 0.5}},
        {"create": True, "fields": {"year": {"increment": 1}}},
        {"condition": "doc.year==1"},
    ]


def many_rows(count=3000):
    """Of some megabytes, with a large row, a bad one and one that cannot be written."""
    rows = [
        {"id": n, "title": f"{n:1000}", "tokens": ramp(n % 3, 2), "terms": {f"é{n}": 0.5}}
        for n in range(count)
    ]
    rows[100]["title"], rows[2000]["terms"] = "x" * (2 << 20), {"": 0.5}
    return rows


def as_table(rows):
    terms = pa.array([row["terms"] for row in rows], pa.map_(pa.string_view(), pa.float32()))
    plain = [row | {"tokens": row["tokens"].tolist(), "terms": None} for row in rows]
    return pa.Table.from_pylist(plain).set_column(3, "terms", terms)


@pytest.mark.parametrize(
    "as_given",
    [list, iter, as_table, lambda rows: as_table(rows).to_reader(7)],
    ids=["list", "iterator", "table", "stream"],
)
def test_many_rows_come_whole_or_in_parts(client, embedded, as_given):
    rows = many_rows()
    expected = embedded.encode_documents(rows, "doc", rejects=True)
    whole = client.encode_documents(as_given(rows), "doc", rejects=True)
    parts = list(client.iter_documents(as_given(rows), "doc", rejects=True))
    same = whole.lines == b"".join(part.lines for part in parts) == expected.lines
    assert same and len(parts) > 3 and whole.digest == parts[-1].digest == expected.digest
    assert pa.concat_tables(map(pa.table, parts)).equals(pa.table(expected))

    ids = []
    with fails(expected.rejects[0].reason, 'row 2000, id "2000"'):
        for part in client.iter_documents(as_given(rows), "doc"):
            ids += part.ids
    assert ids == expected.ids[:2000]


def test_no_rows_are_one_empty_part(client):
    for rows in [], pa.table({"id": [1], "year": [1]})[:0]:
        (part,) = client.iter_documents(rows, "doc")
        assert (part.lines, part.document_type, pa.table(part).num_rows) == (b"", "doc", 0)


@pytest.mark.parametrize("as_stream", [False, True])
def test_an_endless_input_is_read_a_few_messages_ahead(client, as_stream):
    read, row = 0, {"id": 1, "title": "x" * 100_000}

    def rows():
        nonlocal read
        while read := read + 1:
            yield pa.RecordBatch.from_pylist([row]) if as_stream else row

    schema = pa.RecordBatch.from_pylist([row]).schema
    given = pa.RecordBatchReader.from_batches(schema, rows()) if as_stream else rows()
    for part in client.iter_documents(given, "doc"):
        assert read - part.first_row < 70
        if part.first_row > 100:
            break


TEXTS = [f"{n:100}" for n in range(30_000)]


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("title", lambda: pa.array(TEXTS, pa.string_view())),
        ("title", lambda: pa.array(TEXTS).dictionary_encode()),
        ("title", lambda: pl.Series(TEXTS, dtype=pl.Categorical)),
        ("tags", lambda: pl.Series([[text] for text in TEXTS])),
        ("tags", lambda: pa.array([[text] for text in TEXTS], pa.list_view(pa.string_view()))),
        ("shares", lambda: pa.array([{t: 1} for t in TEXTS], pa.map_(pa.string_view(), pa.int8()))),
    ],
    ids=["views", "dictionary", "categories", "lists of views", "list views", "maps of views"],
)
def test_a_slice_travels_without_the_buffers_of_the_whole(scripted, embedded, name, column):
    server, column = scripted(), column()
    frame = pl.DataFrame if isinstance(column, pl.Series) else pa.table
    table = frame({"id": range(len(TEXTS)), name: column})[5:]
    with Client(server.address) as client:
        same = client.encode_documents(table, "doc") == embedded.encode_documents(table, "doc")
    assert same and set(server.rpcs) == {"EncodeDocuments"} and len(server.rpcs) <= 6


def test_a_table_takes_no_work_in_python_for_each_row(blocking_client):
    def run(count):
        table = pl.DataFrame({"id": range(count), "title": "a", "tags": [[]] * count})
        return lines_run(lambda: pa.table(blocking_client.encode_documents(table, "doc")))

    assert run(5000) - run(10) < 1000


def test_what_a_stream_raises_ends_the_call(client):
    def batches():
        yield pa.record_batch({"id": [1], "year": [1]})
        raise OSError("disk")

    schema = pa.schema({"id": pa.int64(), "year": pa.int64()})
    with fails("UNSUPPORTED_INPUT", "disk"):
        client.encode_documents(pa.RecordBatchReader.from_batches(schema, batches()), "doc")


def test_a_query_takes_what_a_record_does(blocking_client, embedded):
    for value in VALUES:
        for name in "q_short", "q_terms":
            found, expected = (
                own_call(door.encode_query, {name: value}, "items")
                for door in (blocking_client, embedded)
            )
            assert getattr(found, "field", found) == getattr(expected, "field", expected), value
    large = {"q_terms": dict.fromkeys(TEXTS, 0.5)}
    same = blocking_client.encode_query(large, "items") == embedded.encode_query(large, "items")
    assert same


def described(hits):
    tensors = {
        name: list(map(comparable, rows)) if type(rows) is list else comparable(Tensor(rows))
        for name, rows in hits.tensors.items()
    }
    missing = {name: rows.tolist() for name, rows in hits.missing.items()}
    facts = len(hits), hits.incomplete, hits.warnings, hits.digest, hits.relevance.tobytes()
    return facts, hits.ids, hits.fields, tensors, missing, pa.table(hits).schema


def visit(embedded, rows):
    return embedded.encode_documents(rows, "doc", rejects=True).lines


def test_hits_are_those_of_embedded(blocking_client, embedded):
    others = {"picture": b"\xff", "pictures": [b"a"], "weight": 0.1, "shares": {"a": math.inf}}
    others |= {"square": ramp(2, 2), "pairs": {"q": {"p": 1}}, "place": {"lat": 1, "lng": 2}}
    unknown = {"id": "index:c/0/a", "relevance": 1, "fields": {"odd": [1, "a"], "relevance": "x"}}
    bodies = [
        result(),
        embedded.encode_documents(random_table(1), "items", rejects=True).lines,
        visit(embedded, [{"id": 1} | others, {"id": 2, "year": 1}]),
        {"root": {"children": [unknown]}},
        {"documents": [], "continuation": "A"},
        b"",
    ]
    for body in bodies:
        for labelled in False, True:
            found, expected = (
                described(door.decode_documents(body, "doc", labelled=labelled))
                for door in (blocking_client, embedded)
            )
            for own, theirs in zip(found, expected, strict=True):
                assert own == theirs


def test_the_parts_of_a_long_body_make_one_table(blocking_client, embedded):
    numbered = [{"id": n, "title": "x" * 2000, "tokens": ramp(1, 2)} for n in range(2000)]
    pages = [
        b'{"documents":[%b],"continuation":"A"}\n' % line.replace(b'"put"', b'"id"')
        for line in visit(embedded, numbered).splitlines()
    ]
    for body, labelled in [
        (b"".join(pages) + b'{"documents":[]}', False),
        (visit(embedded, [*numbered, {"id": "a", "tokens": {"a": [1, 2]}}]), True),
        (visit(embedded, numbered) + result(), False),
    ]:
        found = blocking_client.decode_documents(body, "doc")
        expected = embedded.decode_documents(body, "doc", labelled=labelled)
        same = described(found) == described(expected)
        assert found.warnings == expected.warnings
        assert same and pa.table(found)["tokens"] == pa.table(expected)["tokens"]
    bad = visit(embedded, numbered) + b'{"put":"id:a:doc::b","fields":{"year":"x"}}'
    with fails("INVALID_VALUE", 'row 2000, id "id:a:doc::b", field "year"'):
        blocking_client.decode_documents(bad, "doc")


def test_mappings_are_listed_and_a_digest_pins_one(client, embedded):
    mappings = client.list_mappings()
    assert mappings == embedded.list_mappings() and list(mappings) == ["doc", "items"]
    items = mappings["items"]
    assert (items.document_type, items.namespace, items.update) == ("doc", "shop", False)
    assert items.fields["bits"] == items.inputs["q_bits"] == Target("tensor<int8>(x[1])", "vector")
    for call, value in [
        (client.encode_documents, [ROW]),
        (client.encode_query, {"vector": VECTOR}),
        (client.decode_documents, result()),
        (lambda *given, **options: list(client.iter_documents(*given, **options)), [ROW]),
    ]:
        assert call(value, "items", digest=items.digest, timeout=60)
        with fails("MAPPING_CHANGED"):
            call(value, "items", digest=mappings["doc"].digest)
        with pytest.raises(TypeError, match="reject"):
            call(value, "items", reject=True)


def test_all_clients_have_the_same_calls():
    def calls(kind):
        public = (name for name in dir(kind) if not name.startswith("_"))
        signatures = {name: inspect.signature(getattr(kind, name)) for name in public}
        return {name: list(own.parameters.values())[1:] for name, own in signatures.items()}

    assert calls(Client) == calls(AsyncClient) == calls(Embedded)


def test_a_socket_file_is_an_address(connect, app, tmp_path_factory):
    address = f"unix:{tmp_path_factory.mktemp('s') / 'a b.sock'}"
    with Server("--mappings", app, address=address):
        client = connect(address)
        assert len(client.encode_documents([ROW], "items")) == 1
        assert client.decode(client.encode(ramp(1 << 19))).shape == (1 << 19,)


def test_a_pickled_client_needs_neither_the_embedded_package_nor_pyarrow(blocking_client):
    code = """
import pickle, sys
sys.modules["pyarrow"] = sys.modules["tensorwire_embedded"] = None
import pandas, polars
client = pickle.load(sys.stdin.buffer)
rows = [{"id": 1, "short": [1.0, 2.0]}]
for given in rows, pandas.DataFrame(rows), polars.DataFrame(rows):
    documents = client.encode_documents(given, "doc")
    hits = client.decode_documents(documents.lines, "doc")
    print(polars.DataFrame(documents)["id"][0], polars.DataFrame(hits)["short"].to_list())
"""
    printed = subprocess.check_output(
        [sys.executable, "-c", code], input=pickle.dumps(blocking_client)
    )
    assert printed == b"id:doc:doc::1 [[1.0, 2.0]]\n" * 3


def test_columns_of_rows_have_one_length(client):
    ragged = pa.array([[1.0] * 8] * 9000 + [[1.0] * 7, None])
    with fails("TYPE_MISMATCH", "row 9000: its length is 7"):
        client.encode_rows(ragged, "tensor<int8>(x[1])", pack_bits=True)
    pages = pa.array([[], None, [[1.0] * 3], [], [[1.0] * 3]])
    options = {"type": "tensor(t{},x[2])", "truncate": True}
    assert len(client.encode_rows(pages.drop_null(), **options)) == 4
    large = pa.array([ramp(2), ramp(1 << 19), ramp(2)])
    assert client.encode_batch(large) == client.encode_batch(large.to_numpy(False))


def json_column(texts, storage):
    return pa.ExtensionArray.from_storage(pa.json_(storage), pa.array(texts, storage))


VIEW = pa.string_view()
COLUMNS = [
    ("title", pa.array(["a", None, "b"]).dictionary_encode()),
    ("title", pa.array(["a", None, "b"]).dictionary_encode("encode")),
    ("title", pa.DictionaryArray.from_arrays([1, 0, 1], ["a", "b"], ordered=True)),
    ("title", pa.RunEndEncodedArray.from_arrays([2, 3], pa.array(["a", None], VIEW))),
    ("title", pa.array([uuid.UUID(int=n).bytes for n in range(3)], pa.uuid())),
    ("title", json_column(['"a"', "[1]", "null"], VIEW)),
    ("title", pa.array([1, 2, 3], pa.timestamp("ns", "Europe/Oslo"))),
    ("title", pl.Series(["a", "b", None], dtype=pl.Enum(["b", "a"]))),
    ("title", pl.Series([None] * 3)),
    ("html", pa.array([1, 2, 3], pa.duration("s"))),
    ("picture", pl.Series([b"a", b"b" * 20, None])),
    ("weight", pl.Series([decimal.Decimal("1.50")] * 3)),
    ("scores", pa.array([[1], None, [2, 3]], pa.large_list_view(pa.float16()))),
    ("offers", pl.Series([[], [{"seller": "x" * 20, "price": None}], None])),
    ("place", pa.array([{"lat": 1, "lng": 2}, None, {"lat": 3, "lng": 4}])),
    ("shares", pa.array([{"a": 1}, None, {"b": 2}], pa.map_(VIEW, pa.int8(), keys_sorted=True))),
    ("square", pa.FixedShapeTensorArray.from_numpy_ndarray(ramp(3, 2, 2).transpose(0, 2, 1))),
    ("terms", pl.Series([{"indices": ["a"], "values": [0.5]}] * 3)),
    ("tokens", pa.array([[b"ab"], None, [b"cd", b"ef"]], pa.list_(pa.binary_view(), -1))),
    ("tokens", pl.Series([[]] * 3)),
]


@pytest.mark.parametrize(("name", "column"), COLUMNS, ids=[name for name, _ in COLUMNS])
def test_a_column_of_any_type_arrives_as_it_is(blocking_client, embedded, name, column):
    frame = pl.DataFrame if isinstance(column, pl.Series) else pa.table
    table = frame({"id": [1, 2, 3], "year": [1, 2, 3], name: column})
    for rows in table, table[1:]:
        expected = embedded.encode_documents(rows, "doc")
        assert blocking_client.encode_documents(rows, "doc").lines == expected.lines
        assert [part.lines for part in embedded.iter_documents(rows, "doc")] == [expected.lines]
