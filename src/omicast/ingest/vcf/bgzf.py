"""bgzip's files are rows of small gzip blocks, so that each stretch can be read without the others."""

import io
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from omicast.errors import InputError

CHUNK_BYTES = 1 << 20
END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
HEADER_BYTES = 18
PADDING = b"\t\r\n"


class Chunk(NamedTuple):
    offset: int
    """Of its first block in the file."""
    size: int
    """Once uncompressed."""


def is_bgzf(path: Path) -> bool:
    with path.open("rb") as file:
        return _starts_block(file.read(HEADER_BYTES))


def check_end(path: Path) -> None:
    """A file that was cut between two blocks is still valid gzip, and would lose its last chromosomes unnoticed."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - len(END)))
        if is_bgzf(path) and file.read() != END:
            raise InputError(f"{path}: the file is truncated, as it lacks bgzip's end marker. Copy it again.")


def chunks(path: Path) -> Iterator[Chunk]:
    start = offset = size = 0
    with path.open("rb", buffering=0) as file:
        while header := file.read(HEADER_BYTES):
            if not _starts_block(header):
                raise _corrupt(path)
            offset += struct.unpack("<H", header[-2:])[0] + 1
            file.seek(offset - 4)
            size += int.from_bytes(file.read(4), "little")
            if size >= CHUNK_BYTES:
                yield Chunk(start, size)
                start, size = offset, 0
    if size:
        yield Chunk(start, size)


def read_lines(path: Path, chunk: Chunk) -> list[bytes]:
    """Whole lines, without their ends. A chunk reads on to a line's end, and leaves its first to the one before."""
    from pysam import BGZFile

    try:
        with BGZFile(str(path), "rb", None) as file:
            file.seek(chunk.offset << 16)
            text, rest = file.read(chunk.size), file.readline()
    except OSError, ValueError:
        raise _corrupt(path) from None
    # `split` would look at each byte in turn, while a stream finds the ends with memchr.
    lines = [line.rstrip(PADDING) for line in io.BytesIO(text)]
    unfinished = text[text.rfind(b"\n") + 1 :]
    lines[len(lines) - bool(unfinished) :] = [(unfinished + rest).rstrip(PADDING)]
    return lines[1:] if chunk.offset else lines


def _starts_block(header: bytes) -> bool:
    return len(header) == HEADER_BYTES and header[:4] == END[:4] and header[12:14] == b"BC"


def _corrupt(path: Path) -> InputError:
    return InputError(f"{path}: the compressed data are corrupt. Copy the file again.")
