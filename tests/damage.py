"""Seeded damage to the bytes of a file, for property tests of the parsers."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from omicast.errors import InputError

PART_KINDS = tuple(f"{part} {harm}" for part in ("line", "cell") for harm in ("dropped", "doubled", "swapped"))
BYTE_KINDS = ("cut", "flipped")  # the only ones that mean anything in a compressed or binary file
KINDS = BYTE_KINDS + PART_KINDS


@dataclass(frozen=True)
class Damage:
    kind: str
    place: int  # a byte for BYTE_KINDS, else a line; both count from 0
    data: bytes

    def __repr__(self):
        return f"{self.kind} at {self.place}"


def damages(data: bytes, count: int, *, seed=0, kinds=KINDS, separator=b"\t") -> Iterator[Damage]:
    """``count`` copies of ``data``, each harmed once, taking the kinds in turn. None equals the original."""
    rng = random.Random(seed)
    for turn in range(count):
        kind = kinds[turn % len(kinds)]
        tries = (_harm(data, kind, separator, rng) for _ in range(1000))
        yield next(damage for damage in tries if damage.data != data)


def survivors[T](path: Path, read: Callable[[Path], T], count: int, **options) -> Iterator[tuple[Damage, T]]:
    """Write each damaged copy over ``path``, and yield those that ``read`` accepts, with what it made of them.

    A refusal must be our own error. The caller checks that each result is what the damaged text says.
    """
    original = path.read_bytes()
    try:
        for damage in damages(original, count, **options):
            path.write_bytes(damage.data)
            try:
                result = read(path)
            except InputError:
                continue
            except Exception as error:
                error.add_note(f"after damage to {path.name}: {damage}")
                raise
            yield damage, result
    finally:
        path.write_bytes(original)


def _harm(data, kind, separator, rng):
    if kind in BYTE_KINDS:
        at = rng.randrange(len(data))
        rest = b"" if kind == "cut" else bytes([data[at] ^ (1 << rng.randrange(8))]) + data[at + 1 :]
        return Damage(kind, at, data[:at] + rest)
    part, harm = kind.split()
    lines = data.removesuffix(b"\n").split(b"\n")
    at = rng.randrange(len(lines))
    if part == "line":
        lines = _rearranged(lines, at, harm, rng)
    else:
        cells = lines[at].split(separator)
        lines[at] = separator.join(_rearranged(cells, rng.randrange(len(cells)), harm, rng))
    return Damage(kind, at, b"\n".join(lines) + b"\n" * data.endswith(b"\n"))


def _rearranged(parts, at, harm, rng):
    parts = list(parts)
    if harm == "swapped":
        other = rng.randrange(len(parts))
        parts[at], parts[other] = parts[other], parts[at]
    else:
        parts[at : at + 1] = [parts[at]] * (2 if harm == "doubled" else 0)
    return parts
