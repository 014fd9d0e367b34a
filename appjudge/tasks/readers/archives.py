"""Unpacking a zip in memory, with a size limit that holds even if the zip declares false sizes."""

import copy
import stat
import zipfile
import zlib
from contextlib import suppress

ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, ValueError, OverflowError)

_NAME_IS_UTF8 = 0x800


def member_name(member: zipfile.ZipInfo) -> str:
    """macOS writes names in UTF-8 without saying so, and some Windows tools write backslashes."""
    name = member.filename
    if not member.flag_bits & _NAME_IS_UTF8:
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return name.replace("\\", "/")


def is_link(member: zipfile.ZipInfo) -> bool:
    return stat.S_ISLNK(member.external_attr >> 16)


def read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """At most the declared size is ever unpacked, so the caller can check its limit on that."""
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # zipfile puts no bound on what bzip2 and LZMA expand to.
        raise zipfile.BadZipFile(f"{member.filename!r} is compressed by another method than Deflate")
    probe = copy.copy(member)
    probe.file_size += 1
    with archive.open(probe) as file:
        content = file.read(probe.file_size)
    if len(content) != member.file_size:
        raise zipfile.BadZipFile(f"{member.filename!r} is not of the size that it declares")
    return content
