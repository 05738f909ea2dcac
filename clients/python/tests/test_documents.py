"""The calls for documents and queries, in the process and through a server, beside the command."""

import dataclasses
import datetime
import decimal
import json
import pickle
import random
import shutil
import subprocess
import sys
import threading
import uuid
from itertools import pairwise

import application
import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse
import xarray as xr
from application import command
from support import fails

from tensorwire import Embedded, Tensor

VECTOR = [3, 4, 0, -1, 0.5, 0, 0, 2]
ROW = {
    "sku": "a",
    "part": 1,
    "tenant": "t",
    "name": "Red fox",
    "html": "<p>",
    "created_at": datetime.datetime(2024, 1, 1, tzinfo=datetime.UTC),
    "vector": np.float32(VECTOR),
}
FIELDS = {
    "title": "Red fox",
    "created": 1704067200,
    "embedding": {"type": "tensor<bfloat16>(x[8])", "values": "404040800000BF803F00000000004000"},
    "short": {"type": "tensor<float>(x[2])", "values": "3F19999A3F4CCCCD"},
    "bits": {"type": "tensor<int8>(x[1])", "values": "C9"},
}
ID = "id:shop:doc:g=t:a#1"


def field(client, name, value):
    (document,) = client.encode_documents([{"id": 1, name: value}], "doc")
    return document["fields"][name]


@pytest.mark.parametrize(
    "as_given",
    [
        list,
        iter,
        pa.Table.from_pylist,
        pa.RecordBatch.from_pylist,
        lambda rows: pa.Table.from_pylist(rows).to_reader(),
        pd.DataFrame,
        lambda rows: pd.DataFrame(rows).set_index(["sku", "part"]),
        lambda rows: pd.DataFrame(rows, index=[7]),
        lambda rows: pd.DataFrame(rows).itertuples(index=False),
        lambda rows: pl.from_arrow(pa.Table.from_pylist(rows)).with_columns(year=None),
        lambda rows: [dataclasses.make_dataclass("Row", ROW)(**row) for row in rows],
    ],
)
def test_every_kind_of_table_gives_the_same_document(client, as_given):
    documents = client.encode_documents(as_given([ROW]), "items")
    assert json.loads(documents.lines) == {"put": ID, "fields": FIELDS}
    assert (len(documents), documents.ids) == (1, [ID])
    assert list(map(json.loads, documents.bodies)) == [{"fields": FIELDS}]
    assert list(documents) == [{"id": "a#1", "groupname": "t", "fields": FIELDS}]
    assert documents.pyvespa_options == {"schema": "doc", "namespace": "shop"}


def test_an_update_assigns_only_what_it_has(client):
    row = {name: ROW[name] for name in ("sku", "part", "tenant", "name")}
    for rows in [row], pa.Table.from_pylist([row]):
        documents = client.encode_documents(rows, "items", update=True)
        assert json.loads(documents.lines) == {
            "update": ID,
            "fields": {"title": {"assign": "Red fox"}},
        }
        assert next(iter(documents))["fields"] == {"title": "Red fox"}
        assert documents.pyvespa_options["operation_type"] == "update"
    with fails("COLUMN_MISMATCH", 'no column "created_at"'):
        client.encode_documents(pa.Table.from_pylist([row]), "items")


@pytest.mark.parametrize(
    ("name", "value", "plain"),
    [
        ("embedding", tuple(VECTOR), VECTOR),
        ("embedding", np.array(VECTOR, ">f8"), VECTOR),
        ("embedding", np.array(VECTOR, ml_dtypes.bfloat16), VECTOR),
        ("embedding", np.float16(VECTOR).repeat(2)[::2], VECTOR),
        ("embedding", pickle.loads(pickle.dumps(np.float32([VECTOR]))), VECTOR),
        ("embedding", list(np.float32(VECTOR)), VECTOR),
        ("embedding", pa.array(VECTOR), VECTOR),
        ("embedding", pd.Series(VECTOR), VECTOR),
        ("embedding", FIELDS["embedding"], VECTOR),
        ("embedding", FIELDS["embedding"]["values"], VECTOR),
        ("embedding", json.dumps(VECTOR), VECTOR),
        ("tokens", np.int8([[[1, 2], [3, 4]]]), [[1, 2], [3, 4]]),
        ("tokens", {"a": np.int8([1, 2])}, {"a": [1, 2]}),
        ("tokens", Tensor(np.int8([[1, 2]]), labels=["a"]), {"a": [1, 2]}),
        ("tokens", pd.DataFrame([[1, 2]], index=["a"]), {"a": [1, 2]}),
        ("tokens", [(7, [1, 2])], {"7": [1, 2]}),
        ("tokens", np.empty((0, 2)), []),
        ("terms", {7: np.float32(0.5)}, {"7": 0.5}),
        ("terms", {"indices": np.array([7]), "values": np.float32([0.5])}, {"7": 0.5}),
        ("terms", {"indices": pa.array([7]), "values": (0.5,)}, {"7": 0.5}),
        ("terms", scipy.sparse.csr_matrix([[0, 0.5]]), {"1": 0.5}),
        ("terms", pd.Series({"a": 0.5}), {"a": 0.5}),
        ("terms", {"a": 0.5, "b": None}, {"a": 0.5}),
        ("grid", xr.DataArray([[1, 4], [2, 5], [3, 6]], dims=["x", "y"]), [[1, 2, 3], [4, 5, 6]]),
        ("tags", np.array(["a", "é"]), ["a", "é"]),
        ("title", uuid.UUID(int=1), "00000000-0000-0000-0000-000000000001"),
        ("title", datetime.date(2024, 2, 29), "2024-02-29"),
        ("title", np.datetime64("2024-02-29T10:30"), "2024-02-29T10:30:00"),
        ("title", pd.Timestamp("2024-02-29 01:00+01:00"), "2024-02-29T00:00:00Z"),
        ("year", np.int16(7), 7),
        ("offers", [{"price": decimal.Decimal("1.50"), "seller": pd.NA}], [{"price": 1.5}]),
        ("stock", [(1, 2)], {"1": 2}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_record_takes_what_python_holds(client, app, name, value, plain):
    record = json.dumps({"id": 1, name: plain}).encode()
    fed = command("feed", "-", "--schema", app / "doc.sd", input=record).stdout
    assert field(client, name, value) == json.loads(fed)["fields"][name]


def test_a_frame_that_arrow_cannot_hold_goes_as_records(client):
    frame = pd.DataFrame({"id": [1, 2], "tokens": [np.int8([[1, 2]]), None], "year": [None, 7]})
    fields = [document["fields"] for document in client.encode_documents(frame, "doc")]
    assert [list(each) for each in fields] == [["tokens"], ["year"]]


def test_an_iterator_may_refill_its_array(client):
    def rows(scratch):
        for number in range(3):
            scratch[:] = number
            yield {"id": number, "bits": scratch}

    documents = client.encode_documents(rows(np.zeros(1, np.int8)), "doc")
    assert [each["fields"]["bits"]["values"] for each in documents] == ["00", "01", "02"]


def test_a_bad_row_raises_unless_rejects_are_asked_for(client):
    rows = [ROW, ROW | {"part": 2, "vector": np.zeros(7)}, ROW | {"part": 3, "name": object()}]
    with fails("COUNT_MISMATCH", 'row 1, id "a#2", field "embedding": found 7 values'):
        client.encode_documents(rows, "items")
    documents = client.encode_documents([*rows, 5, ROW | {"html": object()}], "items", rejects=True)
    found = [(bad.row, bad.id, bad.field, bad.reason) for bad in documents.rejects]
    assert found == [
        (1, "a#2", "embedding", "COUNT_MISMATCH"),
        (2, "a#3", "title", "INVALID_VALUE"),
        (3, None, None, "INVALID_VALUE"),
    ]
    table = pa.table(pickle.loads(pickle.dumps(documents))).to_pydict()
    assert table["id"] == [ID, "a#2", "a#3", None, ID]
    assert table["operation"] == [
        *documents.lines.decode().splitlines()[:1],
        *[None] * 3,
        table["operation"][0],
    ]
    assert table["error"] == [None, *(bad.message for bad in documents.rejects), None]


def test_advice_names_the_mappings_keys(client):
    with fails("COLUMN_MISMATCH", r'title = "Title" to the mapping.*skip = \["Title"\]'):
        client.encode_documents([{"id": 1, "Title": "a", "year": 1}], "doc")
    with fails("EMPTY_DOCUMENT", "allow-empty = true"):
        client.encode_documents([{"id": 1, "title": None}], "doc")
    with fails("UNKNOWN_MAPPING", '"doc", "items"'):
        client.encode_documents([], "item")
    with fails("UNKNOWN_MAPPING", "mappings="):
        Embedded().encode_query({}, "items")
    for rows in ROW, pa.array([1]):
        with fails("UNSUPPORTED_INPUT", "table"):
            client.encode_documents(rows, "items")


def test_a_column_that_goes_nowhere_is_logged_once(client, caplog):
    (warning,), _ = (client.encode_documents([ROW | {"extra": 1}], "items").warnings for _ in "12")
    assert 'column "extra" is left out' in warning
    assert caplog.messages == [f"mapping 'items': {warning}"]


def test_what_pyvespa_would_send_elsewhere_is_refused(client):
    groups = [f"id:doc:doc:{group}:1" for group in ("n=1", "g=a/b", "g=a#b", "g=%41", "g=..")]
    for id in "id:other:doc::1", "a/../b", "./a", *groups:
        with fails("UNSUPPORTED_INPUT", "pyvespa cannot send"):
            list(client.encode_documents([{"id": id, "year": 1}], "doc"))


def random_table(seed):
    """Some values in each column are null, and some are wrong."""
    draw = random.Random(seed)

    def numbers(count, most=100):
        return [draw.randint(-most, most) / draw.choice([1, 1, 1, 1, 1, 4]) for _ in range(count)]

    def text():
        return "".join(
            draw.choices('aé"\\\n東+:\0', [9, 3, 1, 1, 1, 1, 1, 1, 0.1], k=draw.randint(0, 9))
        )

    def few(make):
        return [make() for _ in range(draw.randint(0, 3))]

    floats, strings = (
        draw.choice([pa.float32(), pa.float64()]),
        draw.choice([pa.string(), pa.large_string()]),
    )
    offer = pa.struct({"seller": strings, "price": floats})
    sparse = pa.struct({"indices": pa.list_(pa.int32()), "values": pa.list_(floats)})
    required = {
        "tenant": (strings, lambda: draw.choice(["a"] * 30 + ["a,b"])),
        "name": (strings, text),
        "html": (pa.duration("s"), lambda: 1),
        "created_at": (pa.timestamp("ms"), lambda: draw.randint(-(10**12), 10**13)),
        "vector": (pa.list_(floats), lambda: numbers(draw.choice([8] * 20 + [7, 9]))),
    }
    optional = {
        "year": (
            pa.float64(),
            lambda: draw.choice([1, 2020, 2020, 2020, 0.5, 2.0**40][: draw.randint(2, 6)]),
        ),
        "tags": (pa.list_(strings), lambda: few(text)),
        "offers": (
            pa.list_(offer),
            lambda: few(lambda: {"seller": text(), "price": draw.random()}),
        ),
        "stock": (
            pa.map_(strings, pa.int64()),
            lambda: few(lambda: (draw.choice(["1", "01", *"23456789"]), 1)),
        ),
        "place": (
            pa.struct({"lon": floats, "lat": floats}),
            lambda: dict(zip(["lon", "lat"], numbers(2), strict=True)),
        ),
        "tokens": (
            pa.list_(pa.list_(pa.int16())),
            lambda: few(lambda: [draw.randint(-129, 128), 1]),
        ),
        "terms": (sparse, lambda: {"indices": draw.choices(range(40), k=3), "values": numbers(3)}),
        "extra": (strings, text),
    }
    kinds = list(required.items()) + draw.sample(
        list(optional.items()), draw.randint(0, len(optional))
    )
    draw.shuffle(kinds)
    count = draw.randint(100, 400)
    columns = {
        name: pa.array([None if draw.random() < 0.05 else make() for _ in range(count)], type)
        for name, (type, make) in kinds
    }
    return pa.table({"sku": [text() for _ in range(count)], "part": range(count), **columns})


@pytest.mark.parametrize("seed", range(20))
def test_the_command_gives_the_same_lines_and_bad_rows_however_a_table_is_cut(
    embedded, blocking_client, app, tmp_path, seed
):
    table, draw = random_table(seed), random.Random(seed)
    update = seed % 4 == 0
    pq.write_table(table, tmp_path / "in", row_group_size=draw.randint(1, len(table)))
    flags = "--rejects", tmp_path / "bad", "--threads", draw.randint(1, 4), *["--update"] * update
    fed = command("feed", tmp_path / "in", "--mapping", app / "items.toml", *flags).stdout
    rejects = map(json.loads, (tmp_path / "bad").read_bytes().splitlines())
    rejects = [(bad["row"], bad.get("id"), bad.get("field"), bad["reason"]) for bad in rejects]
    assert fed and rejects

    cuts = [0, *sorted(draw.choices(range(len(table)), k=draw.randint(0, 30))), len(table)]
    parts = [table[start:stop] for start, stop in pairwise(cuts)]
    records = [part.to_pylist() for part in parts]
    for calls in [table], [pa.concat_tables(parts)], parts, records:
        errors = []
        for door in embedded, blocking_client:
            lines, bad, first = b"", [], 0
            for rows in calls:
                documents = door.encode_documents(rows, "items", update=update, rejects=True)
                lines += documents.lines
                bad += [(first + error.row, error) for error in documents.rejects]
                first += len(rows)
            assert lines == fed
            assert [(row, own.id, own.field) for row, own in bad] == [own[:3] for own in rejects]
            assert all(
                theirs[3].startswith(own.problem)
                for (_, own), theirs in zip(bad, rejects, strict=True)
            )
            errors.append([vars(own) for _, own in bad])
        assert errors[0] == errors[1]


def test_a_query_vector_is_treated_as_its_field(client):
    expected = {f"input.query(q_{name})": FIELDS[name]["values"] for name in ("short", "bits")}
    for vector in np.float32(VECTOR), VECTOR, np.array([VECTOR]), pa.array(VECTOR):
        assert client.encode_query({"vector": vector}, "items") == expected
    values = {
        "vector": VECTOR,
        "query(q_bits)": [-1] * 8,
        "q_terms": {"é": 0.5},
        "alpha": np.float32(2),
    }
    assert client.encode_query(values, "items") == expected | {
        "input.query(q_bits)": "00",
        "input.query(q_terms)": {"type": "tensor<float>(term{})", "cells": {"é": 0.5}},
        "input.query(alpha)": 2,
    }
    with fails("COLUMN_MISMATCH", 'did you mean "vector"'):
        client.encode_query({"vectr": VECTOR}, "items")
    with fails("COUNT_MISMATCH", '"q_bits": found 7 values'):
        client.encode_query({"vector": VECTOR[:7]}, "items")
    with fails("INVALID_VALUE", "null"):
        client.encode_query({"vector": None}, "items")


def result(**root):
    features = {"bm25(title)": 2, "scores": {"type": "tensor<float>(token{})", "cells": {"0": 0.5}}}
    first = {"documentid": ID, **FIELDS, "tokens": {"b": [1, 2], "a": "0304"}, "stock": {"7": 1}}
    first |= {"offers": [{"seller": "x"}], "matchfeatures": features}
    hits = [
        {"id": "index:c/0/a", "relevance": 0.5, "fields": first},
        {"id": "index:c/0/b", "relevance": 0.25, "fields": {"embedding": {}, "year": 7}},
    ]
    return json.dumps({"root": {"children": hits, **root}}).encode()


def test_hits_come_by_column_with_those_that_lack_one_marked(client):
    for body in result(), result().decode(), json.loads(result())["root"]["children"]:
        hits = client.decode_documents(body, "items")
        assert (len(hits), hits.ids, hits.incomplete) == (2, [ID, "index:c/0/b"], False)
        assert hits.relevance.tolist() == [0.5, 0.25]
        present = {name: values for name, values in hits.fields.items() if any(values)}
        assert present == {
            "title": ["Red fox", None],
            "created": [1704067200, None],
            "year": [None, 7],
            "offers": [[{"seller": "x"}], None],
            "stock": [{7: 1}, None],
        }
        tensors = hits.tensors
        np.testing.assert_array_equal(
            tensors["embedding"], np.float32([VECTOR, [np.nan] * 8]), strict=True
        )
        np.testing.assert_array_equal(tensors["matchfeatures.bm25(title)"], [2, np.nan])
        assert tensors["bits"].tolist() == [[-55], [0]] and hits.missing["bits"].tolist() == [
            False,
            True,
        ]
        tokens, lacking = tensors["tokens"]
        assert (tokens.labels, tokens.array.tolist(), lacking) == (
            ["b", "a"],
            [[1, 2], [3, 4]],
            None,
        )
        assert field(client, "tokens", tokens)["blocks"] == {"b": "0102", "a": "0304"}
        assert tensors["matchfeatures.scores"][0].labels == ["0"]


def test_hits_are_the_table_that_extract_writes(client, app, tmp_path):
    visit = client.encode_documents(random_table(1), "items", rejects=True).lines
    for body in result(), visit, b'{"root":{}}':
        command(
            "extract",
            "-",
            "--mapping",
            app / "items.toml",
            "-o",
            tmp_path / "a.parquet",
            input=body,
        )
        hits, written = (
            client.decode_documents(body, "items"),
            pq.read_table(tmp_path / "a.parquet"),
        )
        assert pa.table(hits).to_pylist() == written.to_pylist()
        assert pa.table(hits).column_names == written.column_names == pl.DataFrame(hits).columns


def test_what_vespa_says_of_a_result_is_passed_on(client):
    assert client.decode_documents(
        result(coverage={"degraded": {"timeout": True}}), "items"
    ).incomplete
    assert client.decode_documents(b'{"documents":[],"continuation":"A"}', "items").incomplete
    with fails("VESPA_FAILURE", "Timed out"):
        client.decode_documents(result(errors=[{"message": "Timed out"}]), "items")
    with fails("MALFORMED"):
        client.decode_documents(result()[:-9], "items")


def test_a_pickle_has_its_mappings_inside(tmp_path):
    app = application.write(tmp_path / "app")
    pickled = pickle.dumps(Embedded(mappings=app))
    shutil.rmtree(app)
    assert [put["fields"] for put in pickle.loads(pickled).encode_documents([ROW], "items")] == [
        FIELDS
    ]


def test_a_bad_mapping_is_refused_with_its_line(tmp_path):
    app = application.write(tmp_path / "app")
    (app / "items.toml").write_text(application.MAPPING.replace("pack-bits", "pack_bits"))
    with fails("INVALID_MAPPING", 'items.toml: line 13.*did you mean "pack-bits"'):
        Embedded(mappings=app)
    with fails("INVALID_MAPPING", "no folder"):
        Embedded(mappings=tmp_path / "absent")


def test_every_door_refuses_the_same_options(client, app):
    with fails("INVALID_REQUEST", "cannot be used with"):
        client.encode(VECTOR, "tensor<int8>(x[1])", pack_bits=True, saturate=True)
    flags = "--schema", app / "doc.sd", "--field", "bits,pack-bits,saturate"
    assert b"cannot be used with" in command("feed", "-", *flags).stderr


@pytest.mark.parametrize("mebibytes", [2, 9, 20, 40])
def test_a_large_result_has_its_lines_and_nothing_else(embedded, mebibytes):
    rows = [ROW | {"part": part, "name": f"{part:08}" * 8192} for part in range(16 * mebibytes)]
    each = [embedded.encode_documents([row], "items").lines for row in rows]
    is_whole = embedded.encode_documents(rows, "items").lines == b"".join(each)
    assert is_whole


def test_a_long_call_lets_other_threads_run(embedded):
    """With so long an interval, only a call that lets go of the GIL gives another thread a turn."""
    table = pa.table({"id": np.arange(200_000), "year": np.arange(200_000)})
    calling, seen, interval = threading.Event(), [], sys.getswitchinterval()
    other = threading.Thread(target=lambda: seen.append(calling.wait() and calling.is_set()))
    other.start()
    sys.setswitchinterval(1000)
    try:
        calling.set()
        embedded.encode_documents(table, "doc")
        calling.clear()
    finally:
        sys.setswitchinterval(interval)
    other.join()
    assert seen == [True]
    with fails("DEADLINE_EXCEEDED"):
        embedded.encode_documents(table, "doc", timeout=0)


def test_pyarrow_is_needed_only_if_the_caller_has_it(app):
    code = f"""
import sys
sys.modules["pyarrow"] = None
import pandas, polars, tensorwire
client = tensorwire.Embedded(mappings={str(app)!r})
rows = [{{"id": 1, "short": [1.0, 2.0]}}]
for given in rows, pandas.DataFrame(rows), polars.DataFrame(rows):
    documents = client.encode_documents(given, "doc")
    print(polars.DataFrame(documents)["id"][0], client.decode_documents(documents.lines, "doc").tensors["short"])
"""
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed == "id:doc:doc::1 [[1. 2.]]\n" * 3


SQUARE = pa.fixed_shape_tensor(pa.int8(), [3, 2], dim_names=["x", "y"])


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("terms", pa.array([{"indices": [3, 7], "values": [0.5, 0.25]}])),
        ("terms", pa.array([{"a": 1, "b": None}, {"a": None, "b": 2.5}])),
        ("terms", pa.array(['{"a": 1}'])),
        ("tokens", pa.array([{"indices": [3, 7], "values": [[1, 2], [3, 4]]}])),
        ("tokens", pa.array([[b"ab", b"cd"]])),
        ("tokens", pa.array([[[[1, 2], [3, 4]]]])),
        ("short", pa.array([[decimal.Decimal("1.5")] * 2])),
        ("short", pa.array([{"type": 0, "size": 2, "indices": [1], "values": [2.0]}])),
        ("short", pa.RunEndEncodedArray.from_arrays([2], [[1.0, 2.0]])),
        ("grid", pa.ExtensionArray.from_storage(SQUARE, pa.array([range(6)], SQUARE.storage_type))),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_rows_and_documents_read_a_column_alike(client, name, column):
    documents = client.encode_documents(pa.table({"id": range(len(column)), name: column}), "doc")
    fields = [document["fields"][name] for document in documents]
    type = application.SCHEMA.split(f"field {name} type ")[1].split()[0]
    assert client.encode_rows(column, type, format="object") == fields


def test_indices_and_values_are_a_sparse_vector_for_every_client(client):
    sparse, type = {"indices": [3, 7], "values": [0.5, 0.25]}, "tensor(t{})"
    expected = client.encode({3: 0.5, 7: 0.25}, type)
    assert (
        [client.encode(sparse, type)] == client.encode_rows(pa.array([sparse]), type) == [expected]
    )
    with fails("UNSUPPORTED_INPUT"):
        client.encode_rows(pa.array([sparse | {"values": [0.5]}]), type)
