"""Vespa's documents from Spark's tables, and back. Needs the extra `spark`."""

import pickle
from collections.abc import Iterator, Sequence

import pyarrow as pa
from pyarrow.fs import FileSystem
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

from . import _parquet
from ._errors import unsupported
from ._folders import Path, files_of
from ._tasks import OPERATIONS, Codec, Decoder, Encoder, column_of_lines

__all__ = ["decode_documents", "encode_documents"]

_Batches = Iterator[pa.RecordBatch]


def encode_documents(
    source: DataFrame | Path | Sequence[Path],
    codec: Codec,
    mapping: str,
    *,
    update: bool | None = None,
    rejects: bool = False,
    columns: Sequence[str] | None = None,
    filesystem: FileSystem | None = None,
    spark: SparkSession | None = None,
) -> DataFrame:
    """Gives `id`, `operation` and `error` for each row. The operations are `tensorwire feed`'s lines.

    Args:
        source: A DataFrame. Or Parquet files or folders, as paths or URIs, which the tasks read
            without the JVM.
        codec: An `Embedded` with mappings, or a `Client`. The tasks get copies.
        mapping: Its name.
        update: Whether to make updates that assign each field. By default the mapping says.
        rejects: Whether a bad row fills `error`. By default it fails the job.
        columns: For paths, the stored columns to read. By default all.
        filesystem: For paths, where they are. By default each URI says.
        spark: For paths, the session. By default the active one.

    Raises:
        TensorwireError: The columns do not suit the mapping, or a file is not Parquet.
    """
    encoder = Encoder(codec, mapping, update, rejects)
    if not isinstance(source, DataFrame):
        spark = spark or SparkSession.active()
        tasks = _parquet.plan(files_of(source, filesystem), columns, encoder, _cores(spark))
        return _of_tasks(spark, tasks, encoder)
    if columns is not None or filesystem is not None:
        raise unsupported("columns= and filesystem= are for paths; a DataFrame has select()")
    encoder.check(_arrow_schema(source))
    names = source.columns

    def encode(batches: _Batches) -> _Batches:
        for batch in batches:
            yield from _batches(encoder.operations(batch.rename_columns(names)))

    return _numbered(source).mapInArrow(encode, from_arrow_schema(OPERATIONS))


def decode_documents(
    lines: DataFrame, codec: Codec, mapping: str, *, column: str | None = None
) -> DataFrame:
    """Gives `documentid` and the schema's fields for each document of a visit.

    Args:
        lines: A line of JSON in each row, as `spark.read.text` gives them.
        codec: An `Embedded` with mappings, or a `Client`.
        mapping: Its name.
        column: The column of lines, if there are several.
    """
    at = lines.columns.index(column_of_lines(_arrow_schema(lines), column))
    decoder = Decoder(codec, mapping)
    schema = from_arrow_schema(decoder.schema)
    # The JVM reads no lists of fixed size.
    readable = to_arrow_schema(schema, timezone="UTC")

    def decode(batches: _Batches) -> _Batches:
        tables = decoder.tables(batch.column(0) for batch in batches)
        return _batches(table.cast(readable) for table in tables)

    return _numbered(lines).select(f"c{at}").mapInArrow(decode, schema)


def _of_tasks(spark: SparkSession, tasks: list[list[_parquet.Part]], encoder: Encoder) -> DataFrame:
    # Each task is sent all of these, and opens only its own.
    pickled = [pickle.dumps(parts) for parts in tasks]

    def encode(batches: _Batches) -> _Batches:
        for number in (number for batch in batches for number in batch.column(0).to_pylist()):
            yield from _batches(_parquet.operations(pickle.loads(pickled[number]), encoder))

    numbers = spark.range(len(tasks), numPartitions=max(len(tasks), 1))
    return numbers.mapInArrow(encode, from_arrow_schema(OPERATIONS))


def _cores(spark: SparkSession) -> int:
    """Spark Connect does not tell."""
    context = getattr(spark, "sparkContext", None)
    return int(context.defaultParallelism) if context else 1


def _arrow_schema(frame: DataFrame) -> pa.Schema:
    return to_arrow_schema(frame.schema, timezone="UTC")


def _numbered(frame: DataFrame) -> DataFrame:
    """`mapInArrow` would take a dot in a column's name for a path."""
    return frame.toDF(*(f"c{at}" for at in range(len(frame.columns))))


def _batches(tables: Iterator[pa.Table]) -> _Batches:
    return (batch for table in tables for batch in table.to_batches())
