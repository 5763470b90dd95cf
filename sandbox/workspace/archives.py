"""Checking an archive from anywhere, and rewriting it as a plain tar that is safe to unpack."""

import bz2
import gzip
import lzma
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import IO, Any

from django.conf import settings

from approvals.base.errors import Invalid, TooLarge
from approvals.base.phrases import phrase

MB = 1 << 20
MAX_UNPACKED_MB = 500
MAX_FILES = 100_000
PACKINGS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}

Parts = tuple[str, ...]


def size_limit() -> int:
    """Half of the workspace at most, since the agent's copy of the baseline lies there too."""
    return min(MAX_UNPACKED_MB * MB, settings.DEPUTY_SANDBOX_WORKSPACE_MB * MB // 2)


def check_size(size: int, files: int) -> None:
    limit = size_limit() // MB
    if size > size_limit():
        raise TooLarge(phrase("The workspace is larger than the limit of %(limit)s MB unpacked.", limit=limit))
    if files > MAX_FILES:
        raise TooLarge(
            phrase("The workspace has more than the limit of %(max_files)s files.", max_files=f"{MAX_FILES:,}")
        )


def is_clutter(name: str) -> bool:
    """What macOS adds, and repositories, whose configuration and hooks are programs."""
    return name.startswith("._") or name.lower() in (".git", "__macosx")


def check(source: IO[bytes]) -> None:
    with _opened(source) as archive:
        _survey(archive, foreign=True)


def rewrite(source: IO[bytes], target: IO[bytes], *, foreign: bool) -> list[str]:
    """Copy what is safe, and give the links that were left out for leading outside.

    A `foreign` archive is one that somebody else packed: its single top folder is dropped, and such a link refuses it.
    """
    with _opened(source) as archive, tarfile.open(fileobj=target, mode="w") as clean:
        members, left_out = _survey(archive, foreign)
        names = {_parts(member.name): "/".join(parts) for parts, member in members.items()}
        folders = {parts[:end] for parts in members for end in range(1, len(parts))}
        for parts in sorted(folders | {parts for parts, member in members.items() if member.isdir()}):
            clean.addfile(_entry("/".join(parts), tarfile.DIRTYPE, 0o755))
        # In the archive's own order, as a compressed stream cannot go back cheaply.
        for parts, member in sorted(members.items(), key=lambda item: item[1].offset):
            entry = _entry("/".join(parts), tarfile.REGTYPE, 0o755 if member.mode & 0o100 else 0o644)
            entry.mtime = int(min(max(0, member.mtime), 2**32))
            if member.isreg():
                entry.size = member.size
                clean.addfile(entry, archive.extractfile(member))
            elif not member.isdir():
                entry.type = member.type
                entry.linkname = names[_parts(member.linkname)] if member.islnk() else member.linkname
                clean.addfile(entry)
    return left_out


def _entry(name: str, kind: bytes, mode: int) -> tarfile.TarInfo:
    entry = tarfile.TarInfo(name)
    entry.type, entry.mode, entry.uid, entry.gid = kind, mode, 1000, 1000
    return entry


class _Bounded:
    """tarfile reads an extended header whole, however long it claims to be, and any number of them."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.stream, self.seek, self.tell = stream, stream.seek, stream.tell

    def read(self, size: int) -> bytes:
        if not 0 <= size <= MB or self.tell() > size_limit() + MAX_FILES * 2048:
            raise TooLarge(phrase("The archive's headers are too large."))
        return self.stream.read(size)


@contextmanager
def _opened(source: IO[bytes]) -> Iterator[tarfile.TarFile]:
    source.seek(0)
    start = source.read(6)
    source.seek(0)
    if start.startswith(b"PK\x03\x04"):
        raise Invalid(phrase("The archive is a zip file. Send a tar file, such as one from `tar czf`."))
    unpack = next((unpack for magic, unpack in PACKINGS.items() if start.startswith(magic)), None)
    bounded: Any = _Bounded(unpack(source) if unpack else source)
    try:
        with tarfile.open(fileobj=bounded, mode="r:") as archive:
            yield archive
    except (tarfile.TarError, EOFError, OSError, ValueError, RecursionError, zlib.error, lzma.LZMAError) as error:
        message = phrase("The archive is not a complete tar file (plain, gzip, bzip2 or xz): %(error)s.", error=error)
        raise Invalid(message) from None


def _parts(name: str) -> Parts:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts:
        raise Invalid(phrase("The archive names a path outside the workspace: %(value)s.", value=repr(name[:200])))
    if len(name) > 1024 or len(path.parts) > 64:
        raise Invalid(phrase("The archive has a path that is too long: %(value)s.", value=repr(name[:200])))
    return path.parts


def _survey(archive: tarfile.TarFile, foreign: bool) -> tuple[dict[Parts, tarfile.TarInfo], list[str]]:
    members: dict[Parts, tarfile.TarInfo] = {}
    size = 0
    for count, member in enumerate(archive, start=1):
        size += abs(member.size)
        check_size(size, count)
        parts = _parts(member.name)
        if not parts or any(map(is_clutter, parts)):
            continue
        if member.isdev() or member.type not in tarfile.SUPPORTED_TYPES:
            raise Invalid(phrase("The archive holds a device or a pipe: %(name)s.", name=repr(member.name)))
        members[parts] = member
    _check_structure(members)
    if foreign:
        members = _without_top_folder(members)
    outside = [parts for parts, member in members.items() if member.issym() and _leads_outside(parts, members)]
    if outside and foreign:
        name = "/".join(outside[0])
        raise Invalid(phrase("The archive has a link that leads outside the workspace: %(name)s.", name=repr(name)))
    for parts in outside:
        del members[parts]
    return members, ["/".join(parts) for parts in outside]


def _check_structure(members: dict[Parts, tarfile.TarInfo]) -> None:
    for parts, member in members.items():
        parents = (members.get(parts[:end]) for end in range(1, len(parts)))
        if any(parent and not parent.isdir() for parent in parents):
            raise Invalid(phrase("The archive writes through a link or a file: %(name)s.", name=repr(member.name)))
        if member.islnk():
            original = members.get(_parts(member.linkname))
            if not original or not original.isreg() or original.offset >= member.offset:
                raise Invalid(
                    phrase(
                        "The archive has a hard link to something that is not in it: %(name)s.", name=repr(member.name)
                    )
                )


def _without_top_folder(members: dict[Parts, tarfile.TarInfo]) -> dict[Parts, tarfile.TarInfo]:
    tops = {parts[0] for parts in members}
    # `tar -C project .` names every file "./…": what it holds is the project itself, even if that is one folder.
    rooted = any(member.name.startswith("./") for member in members.values())
    if len(tops) != 1 or rooted or any(len(parts) == 1 and not member.isdir() for parts, member in members.items()):
        return members
    return {parts[1:]: member for parts, member in members.items() if parts[1:]}


def _leads_outside(link: Parts, members: dict[Parts, tarfile.TarInfo]) -> bool:
    """Follow the link as the kernel would, through the archive's other links."""
    place, ahead, hops = list(link[:-1]), [link[-1]], 0
    while ahead:
        step = ahead.pop()
        if step == "..":
            if not place:
                return True
            place.pop()
        elif (member := members.get((*place, step))) and member.issym():
            hops += 1
            if member.linkname.startswith("/") or len(member.linkname) > 1024 or hops > 40:
                return True
            ahead.extend(reversed(PurePosixPath(member.linkname).parts))
        else:
            place.append(step)
    return False
