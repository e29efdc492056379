"""Opens a table, compressed or not, and words the ways in which that fails."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from compression import zstd
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePath
from typing import IO, Any

from omicast.errors import InputError

DECOMPRESSORS: dict[str, Any] = {
    ".gz": gzip.open,
    ".bgz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
}


def plain_name(path: Path) -> PurePath:
    """The file's name without the ending of its compression."""
    return PurePath(path.stem if path.suffix.lower() in {*DECOMPRESSORS, ".zip"} else path.name)


@contextmanager
def open_bytes(path: Path) -> Iterator[tuple[IO[bytes], str]]:
    """The file's uncompressed bytes, and the ending that gives their format, such as '.csv'."""
    ending = path.suffix.lower()
    try:
        with ExitStack() as stack:
            if ending == ".zip":
                archive = stack.enter_context(zipfile.ZipFile(path))
                member = _only_member(archive, path)
                yield stack.enter_context(archive.open(member)), PurePath(member).suffix.lower()
            else:
                stream = stack.enter_context(DECOMPRESSORS.get(ending, open)(path, "rb"))
                yield stream, plain_name(path).suffix.lower()
    except UnicodeDecodeError:
        raise InputError(
            f"{path}: this is not UTF-8 text. Save it as UTF-8 ('CSV UTF-8' in Excel), or, if it is "
            "compressed or not text, give its name the right ending."
        ) from None
    except (
        OSError,
        EOFError,
        zlib.error,
        lzma.LZMAError,
        zstd.ZstdError,
        zipfile.BadZipFile,
        NotImplementedError,
    ) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(
            f"{path}: cannot read the file ({cause}). Check that it is complete and that its ending fits it."
        ) from None


def _only_member(archive: zipfile.ZipFile, path: Path) -> str:
    # macOS adds hidden files to every archive that it makes.
    members = [one for one in archive.infolist() if not one.is_dir() and PurePath(one.filename).name[:1] != "."]
    if len(members) != 1:
        raise InputError(f"{path}: the archive holds {len(members)} files. Unpack it and name the table.")
    if members[0].flag_bits & 1:
        raise InputError(f"{path}: the archive needs a password. Unpack it and name the table.")
    return members[0].filename
