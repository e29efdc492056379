"""Fingerprints that tell whether an input file was replaced, at a bounded cost per file."""

import hashlib
import os
from pathlib import Path
from typing import NamedTuple

MAX_FULL_DIGEST_BYTES = 1_000_000
"""Snakemake's own limit for comparing a file by content."""
BLOCK_COUNT = 8
BLOCK_BYTES = 8192


class Fingerprint(NamedTuple):
    size: int
    mtime_ns: int
    ctime_ns: int
    """Only invalidates the cached `digest`, since `chmod` and hard links change it too."""
    digest: str
    """Of the whole content up to `MAX_FULL_DIGEST_BYTES`, and of `BLOCK_COUNT` evenly spaced blocks above it."""

    def matches(self, other: Fingerprint) -> bool:
        if self.size != other.size or self.digest != other.digest:
            return False
        return self.size <= MAX_FULL_DIGEST_BYTES or self.mtime_ns == other.mtime_ns


def compute_fingerprint(path: Path, previous: Fingerprint | None = None) -> Fingerprint:
    """Returns `previous` without reading the file if its size and both timestamps are unchanged."""
    status = path.stat()
    metadata = (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    if previous and (previous.size, previous.mtime_ns, previous.ctime_ns) == metadata:
        return previous
    return Fingerprint(*metadata, compute_content_digest(path))


def compute_content_digest(path: Path) -> str:
    """Reads at most `MAX_FULL_DIGEST_BYTES`."""
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        if size <= MAX_FULL_DIGEST_BYTES:
            return hashlib.file_digest(file, "sha256").hexdigest()
        digest = hashlib.sha256(str(size).encode())
        for index in range(BLOCK_COUNT):
            file.seek(index * (size - BLOCK_BYTES) // (BLOCK_COUNT - 1))
            digest.update(file.read(BLOCK_BYTES))
        return digest.hexdigest()
