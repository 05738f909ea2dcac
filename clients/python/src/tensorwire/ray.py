"""Vespa's documents from Ray's datasets, and back. Needs the extra `ray`."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
from ray.data import Dataset
from ray.data.block import BlockAccessor
from ray.data.datasource import BlockBasedFileDatasink

from ._tasks import Codec, Decoder, Encoder, column_of_lines, joined

__all__ = ["FeedDatasink", "decode_documents", "encode_documents"]


def encode_documents(
    dataset: Dataset,
    codec: Codec,
    mapping: str,
    *,
    update: bool | None = None,
    rejects: bool = False,
    **options: Any,
) -> Dataset:
    """Gives `id`, `operation` and `error` for each row. The operations are `tensorwire feed`'s lines.

    Args:
        dataset: If Ray does not know its columns yet, it computes a first row to find them.
        codec: An `Embedded` with mappings, or a `Client`. The tasks get copies.
        mapping: Its name.
        update: Whether to make updates that assign each field. By default the mapping says.
        rejects: Whether a bad row fills `error`. By default it fails the job.
        options: For `map_batches`, such as `num_cpus`.

    Raises:
        TensorwireError: The columns do not suit the mapping.
    """
    encoder = Encoder(codec, mapping, update, rejects)
    if schema := _arrow_schema(dataset):
        encoder.check(schema)

    def encode(batch: pa.Table) -> Iterator[pa.Table]:
        yield from encoder.operations(batch)

    return dataset.map_batches(encode, batch_format="pyarrow", **options)


def decode_documents(
    lines: Dataset, codec: Codec, mapping: str, *, column: str | None = None, **options: Any
) -> Dataset:
    """Gives `documentid` and the schema's fields for each document of a visit.

    Args:
        lines: A line of JSON in each row, as `ray.data.read_text` gives them.
        codec: An `Embedded` with mappings, or a `Client`.
        mapping: Its name.
        column: The column of lines, if there are several.
        options: For `map_batches`.
    """
    decoder = Decoder(codec, mapping)
    if schema := _arrow_schema(lines):
        column = column_of_lines(schema, column)

    def decode(batch: pa.Table) -> Iterator[pa.Table]:
        yield from decoder.tables(batch.column(column or 0).chunks)

    return lines.map_batches(decode, batch_format="pyarrow", **options)


class FeedDatasink(BlockBasedFileDatasink):  # type: ignore[misc, unused-ignore]
    """For `write_datasink`: writes the operations as files of JSON Lines, and leaves out rejects.

    Args:
        path: The folder.
        options: Those of Ray's other sinks for files, such as `filesystem` and `mode`.
    """

    def __init__(self, path: str, **options: Any) -> None:
        options.setdefault("file_format", "jsonl")
        super().__init__(path, **options)

    def write_block_to_file(self, block: BlockAccessor, file: pa.NativeFile) -> None:
        for lines in block.to_arrow().column("operation").chunks:
            file.write(joined(lines.drop_null()))


def _arrow_schema(dataset: Dataset) -> pa.Schema | None:
    """A dataset with no rows may have none. Only the rows show what pandas' objects are."""
    schema = dataset.schema()
    if schema is None:
        return None
    types = (kind if isinstance(kind, pa.DataType) else pa.null() for kind in schema.types)
    return pa.schema(zip(schema.names, types, strict=True))
