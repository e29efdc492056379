"""Opens PLINK filesets: .bed with .bim and .fam, or .pgen with .pvar and .psam."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from omicast.arrays import Array
from omicast.cohort.fields import Fileset
from omicast.cohort.genotypes import MAGIC, map_bed
from omicast.cohort.labels import counted, some
from omicast.cohort.pedigree import Person, read_pedigree
from omicast.errors import InputError
from omicast.genetics.chromosomes import decode_human_codes, uses_human_codes
from omicast.ingest.bim import read_variants
from omicast.threads import blocks

MAX_PEOPLE, MAX_VARIANTS = 100_000, 100_000_000


@dataclass(frozen=True)
class Opened:
    files: Fileset
    people: list[Person]
    variants: pl.DataFrame


def open_filesets(filesets: Sequence[Fileset], species: str = "") -> list[Opened]:
    """Each fileset, checked for size. Several must have the same people, as one per chromosome does."""
    pedigrees = [read_pedigree(files.people) for files in filesets]
    variants = sum(_variant_count(files.calls, len(people)) for files, people in zip(filesets, pedigrees, strict=True))
    if len(pedigrees[0]) > MAX_PEOPLE or variants > MAX_VARIANTS:
        raise InputError(
            f"{filesets[0].calls}: there are {len(pedigrees[0]):,} people and {variants:,} variants, and the limits "
            f"are {MAX_PEOPLE:,} and {MAX_VARIANTS:,}. Keep fewer, chosen without labels, as by 'plink2 --maf 0.01'."
        )
    opened = [
        Opened(files, people, read_variants(files.variants)) for files, people in zip(filesets, pedigrees, strict=True)
    ]
    first = opened[0]
    for one in opened:
        if one.files.calls.suffix == ".bed":
            _check_bed(one)
        ours, theirs = (Counter((person.family, person.id) for person in each.people) for each in (first, one))
        if strangers := (ours - theirs) + (theirs - ours):
            raise InputError(
                f"{one.files.people} and {first.files.people} list different people, such as "
                f"{some(name for _, name in strangers)}. Filesets of one layer must have the same people; "
                "join others with 'plink --bmerge'."
            )
    chromosomes = {name for fileset in opened for name in fileset.variants["chrom"].unique()}
    if not chromosomes.issuperset(map(str, range(1, 27))):
        # PLINK accepts 23 and X for one human chromosome, so X is evidence only beside a sheep's 26 autosomes.
        chromosomes.discard("X")
    if uses_human_codes(species, [chromosomes]):
        return [replace(fileset, variants=decode_human_codes(fileset.variants)) for fileset in opened]
    return opened


def _variant_count(calls: Path, people: int) -> int:
    """From a .pgen's header or a .bed's size, so that a fileset over the limit is refused unread."""
    with calls.open("rb") as file:
        start, size = file.read(7), file.seek(0, os.SEEK_END)
    has_header = start[:2] == MAGIC[:2] and start[2:3] > MAGIC[2:]
    return int.from_bytes(start[3:], "little") if has_header else (size - len(MAGIC)) // -(-people // 4)


def _check_bed(one: Opened) -> None:
    files, variants, people = one.files, len(one.variants), len(one.people)
    with files.calls.open("rb") as file:
        magic, size = file.read(len(MAGIC)), file.seek(0, os.SEEK_END) - len(MAGIC)
    if magic != MAGIC:
        raise InputError(
            f"{files.calls}: this is not a variant-major PLINK .bed file. Write it again with 'plink --make-bed'."
        )
    width = -(-people // 4)
    listed = f"{files.variants.name} lists {counted(variants, 'variant')} and {files.people.name} {people:,} people"
    if size != variants * width:
        cause = "The .bed is truncated, or from another fileset"
        if size and size % variants == 0:
            cause = (
                f"The .bed holds {4 * size // variants - 3:,} to {4 * size // variants:,} people, so the .fam is wrong"
            )
        elif size and size % width == 0:
            cause = f"The .bed holds {size // width:,} variants, so it is truncated or the .bim is wrong"
        raise InputError(
            f"{files.calls} has {size + len(MAGIC):,} bytes, but {listed}, which take "
            f"{variants * width + len(MAGIC):,}. {cause}. Copy the three files again."
        )
    # Up to three lines can be lost or added without changing the size. The last byte of each row still shows it:
    # spare places are blank, and a real person is not homozygous for the first allele everywhere.
    last = map_bed(files.calls, variants, people)[:: 1 + variants // 2000, -1]
    used = 2 * (people - 4 * (width - 1))
    if used < 8 and len(np.unique(last >> used)) > 2:
        raise InputError(f"{files.calls} has genotypes for more people than it should: {listed}. Restore the .fam.")
    if len(last) >= 100 and len(np.unique(last & 3)) > 1 and not (last >> used - 2).any():
        raise InputError(f"{files.calls} has genotypes for fewer people than it should: {listed}. Restore the .fam.")


def all_calls(opened: Sequence[Opened], scratch: Path) -> Array:
    """The packed calls of all filesets, with people in the first one's order. A lone .bed is used where it lies."""
    from omicast.genetics.packed import subset

    first, variants = opened[0], sum(len(one.variants) for one in opened)
    if len(opened) == 1 and first.files.calls.suffix == ".bed":
        return map_bed(first.files.calls, variants, len(first.people))
    with (scratch / "joined.bed").open("wb") as file:
        file.write(MAGIC)
        for one in opened:
            place = {(person.family, person.id): index for index, person in enumerate(one.people)}
            order = np.array([place[person.family, person.id] for person in first.people])
            for block in _blocks_of(one):
                file.write(subset(block, np.arange(len(block)), order).data)
    return map_bed(scratch / "joined.bed", variants, len(first.people))


def _blocks_of(one: Opened) -> Iterator[Array]:
    import pgenlib

    from omicast.genetics.packed import BLOCK_CALLS, pack_copies

    path, variants, people = one.files.calls, len(one.variants), len(one.people)
    parts = blocks(variants, BLOCK_CALLS // people)
    if path.suffix == ".bed":
        yield from map(map_bed(path, variants, people).__getitem__, parts)
        return
    alleles = one.variants["counted"].str.count_matches(",").to_numpy() + 2
    offsets = np.append(0, alleles.cumsum()).astype(np.uintp) if alleles.max() > 2 else None
    try:
        with pgenlib.PgenReader(os.fsencode(path), people, variants, allele_idx_offsets=offsets) as reader:
            for part in parts:
                copies = np.empty((part.stop - part.start, people), np.int8)
                reader.read_range(part.start, part.stop, copies)
                yield pack_copies(copies)
    except RuntimeError as error:
        raise InputError(
            f"{path}: cannot read it for the {variants:,} variants of {one.files.variants.name} and the {people:,} "
            f"people of {one.files.people.name} ({str(error).strip().rstrip('.')}). Copy the three files again."
        ) from None
