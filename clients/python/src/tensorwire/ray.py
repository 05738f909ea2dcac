"""Vespa's documents from Ray's datasets, and back. Needs the extra `ray`."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
import ray
from pyarrow.fs import FileSystem
from ray.data import Dataset, Datasource, ReadTask
from ray.data.block import BlockAccessor, BlockMetadata
from ray.data.datasource import BlockBasedFileDatasink

from . import _parquet
from ._errors import unsupported
from ._folders import Path, files_of
from ._tasks import OPERATIONS, Codec, Decoder, Encoder, column_of_lines, joined

__all__ = ["FeedDatasink", "decode_documents", "encode_documents"]


def encode_documents(
    source: Dataset | Path | Sequence[Path],
    codec: Codec,
    mapping: str,
    *,
    update: bool | None = None,
    rejects: bool = False,
    columns: Sequence[str] | None = None,
    filesystem: FileSystem | None = None,
    **options: Any,
) -> Dataset:
    """Gives `id`, `operation` and `error` for each row. The operations are `tensorwire feed`'s lines.

    Args:
        source: A Dataset. If Ray does not know its columns yet, it computes a first row to find
            them. Or Parquet files or folders, as paths or URIs, which is faster.
        codec: An `Embedded` with mappings, or a `Client`. The tasks get copies.
        mapping: Its name.
        update: Whether to make updates that assign each field. By default the mapping says.
        rejects: Whether a bad row fills `error`. By default it fails the job.
        columns: For paths, the stored columns to read. By default all.
        filesystem: For paths, where they are. By default each URI says.
        options: For `map_batches`, or with paths for `read_datasource`, such as `num_cpus`.

    Raises:
        TensorwireError: The columns do not suit the mapping, or a file is not Parquet.
    """
    encoder = Encoder(codec, mapping, update, rejects)
    if not isinstance(source, Dataset):
        tasks = _parquet.plan(files_of(source, filesystem), columns, encoder, _cores()) or [[]]
        options.setdefault("override_num_blocks", len(tasks))
        operations: Dataset = ray.data.read_datasource(_Operations(tasks, encoder), **options)
        return operations
    if columns is not None or filesystem is not None:
        raise unsupported("columns= and filesystem= are for paths; a Dataset has select_columns()")
    if schema := _arrow_schema(source):
        encoder.check(schema)

    def encode(batch: pa.Table) -> Iterator[pa.Table]:
        yield from encoder.operations(batch)

    return source.map_batches(encode, batch_format="pyarrow", **options)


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


class _Operations(Datasource):  # type: ignore[misc, unused-ignore]
    """Each task converts its rows while they are in the cache, and never holds a block of them."""

    def __init__(self, tasks: list[list[_parquet.Part]], encoder: Encoder) -> None:
        super().__init__()  # type: ignore[no-untyped-call, unused-ignore]
        self._work = [partial(_parquet.operations, parts, encoder) for parts in tasks]

    def estimate_inmemory_data_size(self) -> None:
        return None

    def get_read_tasks(
        self, parallelism: int, per_task_row_limit: int | None = None, data_context: Any = None
    ) -> list[ReadTask]:
        unknown = BlockMetadata(num_rows=None, size_bytes=None, exec_stats=None, input_files=None)
        return [ReadTask(work, unknown, OPERATIONS, per_task_row_limit) for work in self._work]


def _cores() -> int:
    """Like Ray's own readers, this starts Ray if need be."""
    if not ray.is_initialized():
        ray.init()
    return max(int(ray.cluster_resources().get("CPU", 0)), 1)


def _arrow_schema(dataset: Dataset) -> pa.Schema | None:
    """A dataset with no rows may have none. Only the rows show what pandas' objects are."""
    schema = dataset.schema()
    if schema is None:
        return None
    types = (kind if isinstance(kind, pa.DataType) else pa.null() for kind in schema.types)
    return pa.schema(zip(schema.names, types, strict=True))
