"""The files that some paths stand for, and their partition columns, by the command's rules."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import unquote

from pyarrow.fs import FileSelector, FileSystem, FileType, LocalFileSystem

from ._errors import unsupported

Path = str | os.PathLike[str]

_ABOUT = re.compile(
    r".*\.(md|crc|py|ya?ml|toml|sd|profile)|(readme|license)(\.txt)?|dataset_(infos?|dict)\.json",
    re.IGNORECASE,
)
_REFUSED = {
    "_delta_log": "this is a Delta table, whose files hold deleted rows too; let the engine read it",
    ".hoodie": "this is a Hudi table, whose files hold deleted rows too; let the engine read it",
    "_temporary": "it has a folder _temporary, so the job that writes it has not ended well; "
    "remove that if it has",
}
_NULL = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class File:
    filesystem: FileSystem
    path: str
    size: int
    # As the caller would write it, without the credentials that a URI may have.
    name: str

    @property
    def partitions(self) -> dict[str, str | int | None]:
        """The columns that folders such as lang=en/ stand for. The innermost of a name counts."""
        columns: dict[str, str | int | None] = {}
        for folder in self.name.split("/")[:-1]:
            if folder == "..":
                columns.clear()
            elif folder.find("=") > 0:
                name, value = (unquote(part, errors="strict") for part in folder.split("=", 1))
                columns.pop(name, None)
                columns[name] = _value(value)
        return columns


def files_of(paths: Path | Sequence[Path], filesystem: FileSystem | None) -> list[File]:
    paths = [paths] if isinstance(paths, str | os.PathLike) else paths
    if not paths or not all(paths):
        raise unsupported("there is no path to read")
    return [file for path in paths for file in _files(os.fspath(path), filesystem)]


def _files(path: str, filesystem: FileSystem | None) -> list[File]:
    if re.match(r"\w+://", path) and filesystem is None:
        filesystem, path = FileSystem.from_uri(re.sub(r"^s3[an]://", "s3://", path))
    elif filesystem is not None and filesystem.type_name in ("s3", "gcs"):
        path = re.sub(r"^\w+://", "", path)
    filesystem = filesystem or LocalFileSystem()
    name = path.rstrip("/") or path
    # A task has another working directory.
    root = filesystem.get_file_info(
        os.path.join(os.getcwd(), name) if isinstance(filesystem, LocalFileSystem) else name
    )
    if root.type == FileType.NotFound:
        raise unsupported(f"{name}: there is no such file or folder")
    if root.type == FileType.File:
        return [File(filesystem, root.path, root.size, name)]
    files = list(_walk(filesystem, root.path, name))
    if not files:
        raise unsupported(f"{name}: the folder has no file with rows to read")
    return sorted(files, key=lambda file: [_natural(part) for part in file.name.split("/")])


def _walk(filesystem: FileSystem, root: str, name: str) -> Iterator[File]:
    for entry in filesystem.get_file_info(FileSelector(root, recursive=True)):
        parts = entry.path.removeprefix(root).strip("/").split("/")
        hidden = next(filter(_is_hidden, parts), None)
        if hidden in _REFUSED:
            raise unsupported(f"{name}: {_REFUSED[hidden]}")
        # Object stores have empty files that stand for folders.
        has_rows = entry.is_file and (entry.size > 0 or entry.extension == "parquet")
        if has_rows and not hidden and not _ABOUT.fullmatch(parts[-1]):
            yield File(filesystem, entry.path, entry.size, "/".join([name, *parts]))


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or (name.startswith("_") and "=" not in name)


def _natural(name: str) -> list[str | int]:
    return [int(run) if at % 2 else run for at, run in enumerate(re.split("([0-9]+)", name))]


def _value(text: str) -> str | int | None:
    """A number only if that loses nothing of the text."""
    if re.fullmatch("0|-?[1-9][0-9]{0,18}", text) and -(2**63) <= int(text) < 2**63:
        return int(text)
    return None if text == _NULL else text
