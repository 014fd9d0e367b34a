"""The records of a Parquet file."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from appjudge.base import InputError, clip, parse_json
from appjudge.tasks.readers.documents import MAX_FILE_BYTES, read_bytes, refuse_lfs_pointer


def parquet_records(path: Path) -> list[dict[str, Any]]:
    import pyarrow
    import pyarrow.parquet

    refuse_lfs_pointer(path, data := read_bytes(path))
    try:
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data), page_checksum_verification=True)
        if sum(file.metadata.row_group(at).total_byte_size for at in range(file.num_row_groups)) > MAX_FILE_BYTES:
            raise InputError(f"{path}: unpacked, it has more than {MAX_FILE_BYTES // 2**20} MiB. Make it smaller.")
        refuse_repeated_columns(file.schema_arrow.names, path)
        return [_decoded(record, file.schema_arrow) for record in file.read().to_pylist()]
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        why = clip(" ".join(str(error).split()).rstrip("."), 200)
        raise InputError(f"{path}: cannot read this as Parquet ({why}). Download or write it again.") from None


def refuse_repeated_columns(names: Iterable[object], place: object) -> None:
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{place}: there are two columns called {twice[0]!r}. Rename one.")


def _decoded(value: Any, kind: Any) -> Any:
    """Parse the parts that are stored as JSON, which is how `datasets` stores objects whose fields vary."""
    if value is None:
        return None
    if getattr(kind, "extension_name", None) == "arrow.json":
        return parse_json(value)
    if isinstance(value, dict):
        return {field.name: _decoded(value[field.name], field.type) for field in kind}
    if hasattr(kind, "item_type"):  # A map.
        return {key: _decoded(item, kind.item_type) for key, item in value}
    return [_decoded(item, kind.value_type) for item in value] if isinstance(value, list) else value
