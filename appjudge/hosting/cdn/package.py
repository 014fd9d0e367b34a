"""An npm package, unpacked in the cache."""

import json
import tarfile
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from appjudge.hosting.cdn.library import AssetUnavailable, Delivery
from appjudge.hosting.files import File, content_type
from appjudge.tasks.app import safe_path

MAX_FILES = 100_000
MAX_MEGABYTES = 1000
MAX_MEGABYTES_A_FILE = 50


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    folder: Path

    def __str__(self) -> str:
        return f"{self.name}@{self.version}"

    @cached_property
    def manifest(self) -> dict[str, Any]:
        try:
            return dict(json.loads((self.folder / "package.json").read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            raise AssetUnavailable("unavailable", f"{self} has no usable package.json") from None

    def has(self, path: str) -> bool:
        return safe_path(path) == path and (self.folder / path).is_file()

    def deliver(self, path: str) -> Delivery:
        if (self.folder / path).stat().st_size > MAX_MEGABYTES_A_FILE * 2**20:
            raise AssetUnavailable("unavailable", f"{self}/{path} is over {MAX_MEGABYTES_A_FILE} MB")
        content = (self.folder / path).read_bytes()
        return Delivery(File(content, content_type(path, content)), f"{self}/{path}", package=str(self))


def unpack(tarball: Path, folder: Path) -> None:
    """Only plain files are taken, so nothing in the package leads out of it."""
    size = 0
    folder.mkdir()
    try:
        with tarfile.open(tarball) as archive:
            for count, member in enumerate(archive, 1):
                size += member.size
                if count > MAX_FILES or size > MAX_MEGABYTES * 2**20:
                    raise AssetUnavailable(
                        "unavailable", f"its package has over {MAX_FILES:,} files or {MAX_MEGABYTES} MB"
                    )
                path = safe_path(member.name.partition("/")[2])
                if path and member.isfile() and (content := archive.extractfile(member)):
                    (folder / path).parent.mkdir(parents=True, exist_ok=True)
                    (folder / path).write_bytes(content.read())
    except (tarfile.TarError, EOFError, zlib.error) as error:
        raise AssetUnavailable("outage", f"its package arrived damaged: {error}") from None
