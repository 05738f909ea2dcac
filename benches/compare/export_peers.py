"""DuckDB and polars as the peers of the exports group. Usage: PEER KIND INPUT OUTPUT.

Each is given its types, reads only what it needs, streams, and may write in any order.
It prints its seconds.
"""

import sys
import time
from collections.abc import Callable

CELLS = 384


def duckdb_job(kind: str, source: str, output: str) -> Callable[[], object]:
    import duckdb

    cells = "VARCHAR" if kind == "base64" else "FLOAT[]"
    response = f"STRUCT(body STRUCT(data STRUCT(embedding {cells})[]))"
    table = f"read_ndjson('{source}', columns = {{custom_id: 'VARCHAR', response: '{response}'}})"
    key, others, vector = "custom_id", "", "response.body.data[1].embedding"
    if kind == "csv":
        columns = "{id: 'VARCHAR', text: 'VARCHAR', year: 'INT', v: 'FLOAT[]'}"
        table = f"read_csv('{source}', header = true, auto_detect = false, columns = {columns})"
        key, others, vector = "id", "text: text, year: year,", "v"
    elif kind == "base64":
        # It cannot make floats of bytes, but it can turn each four around and write them as hex.
        vector = (
            f"regexp_replace(hex(from_base64({vector})), '(..)(..)(..)(..)', '\\4\\3\\2\\1', 'g')"
        )
    fields = f"{{{others} v: {{'values': {vector}}}}}"
    query = f"SELECT 'id:doc:doc::' || {key} AS put, {fields} AS fields FROM {table}"
    database = duckdb.connect(config={"preserve_insertion_order": False})
    database.execute("SET enable_progress_bar = false")
    return lambda: database.execute(f"COPY ({query}) TO '{output}' (FORMAT json)")


def polars_job(kind: str, source: str, output: str) -> Callable[[], object]:
    import polars as pl

    floats = pl.List(pl.Float32)
    if kind == "csv":
        columns = {"id": pl.String(), "text": pl.String(), "year": pl.Int32(), "v": pl.String()}
        table = pl.scan_csv(source, schema=columns)
        key, others, vector = "id", ["text", "year"], pl.col("v").str.json_decode(floats)
    else:
        item = pl.Struct({"embedding": pl.String if kind == "base64" else floats})
        response = pl.Struct({"body": pl.Struct({"data": pl.List(item)})})
        table = pl.scan_ndjson(source, schema={"custom_id": pl.String, "response": response})
        data = pl.col("response").struct["body"].struct["data"]
        key, others, vector = "custom_id", [], data.list.first().struct["embedding"]
    if kind == "base64":
        vector = vector.str.decode("base64").bin.reinterpret(dtype=pl.Array(pl.Float32, CELLS))
        # Its JSON writer panics on that array within a struct.
        vector = vector.arr.to_list()
    fields = pl.struct(*others, v=pl.struct(values=vector))
    documents = table.select(put="id:doc:doc::" + pl.col(key), fields=fields)
    return lambda: documents.sink_ndjson(output, maintain_order=False)


PEERS = {"DuckDB": duckdb_job, "polars": polars_job}

if __name__ == "__main__":
    job = PEERS[sys.argv[1]](*sys.argv[2:])
    start = time.perf_counter()
    job()
    print(time.perf_counter() - start)
