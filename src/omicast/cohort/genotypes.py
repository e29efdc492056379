"""A genotype layer: on disk a PLINK fileset with a JSON file beside it, and in memory a map of the .bed."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from omicast.arrays import Array
from omicast.errors import InputError
from omicast.genetics.variants import autosomal, is_palindromic

FORMAT_VERSION = 1
MAGIC = b"\x6c\x1b\x01"
BIM = {"chrom": pl.String, "id": pl.String, "cm": pl.String, "pos": pl.Int64, "counted": pl.String, "other": pl.String}
KIND = "genotype"


@dataclass(frozen=True)
class StoredGenotypes:
    kind: ClassVar[str] = KIND
    ids: Array
    packed: Array
    variants: pl.DataFrame
    """`chrom`, a unique `id`, `pos`, and the `counted` and `other` alleles."""
    sexes: Array
    """1 for male, 2 for female, 0 where unknown."""
    relatives: Array
    """Pairs of people."""
    genomes: Array
    """Per person, the first person who is the same one or an identical twin."""
    hwe: float
    """The Hardy-Weinberg threshold, which only a training fold may apply since it needs the controls."""

    @property
    def studies(self) -> Array:
        return np.full(len(self.ids), "")

    @cached_property
    def autosomal(self) -> Array:
        return autosomal(self.variants)

    @cached_property
    def on_x(self) -> Array:
        return (self.variants["chrom"] == "X").to_numpy()

    @cached_property
    def palindromic(self) -> Array:
        """Nowhere if most sites are: no chip is like that, so the letters are placeholders."""
        flags = is_palindromic(self.variants)
        return flags & (flags.mean() <= 0.5)


@dataclass(frozen=True)
class Genotypes:
    """Some samples' view of a stored layer. Taking fewer of them copies no genotype."""

    stored: StoredGenotypes
    people: Array
    """Per sample, its place in the fileset; -1 where it lacks the layer."""

    @property
    def present(self) -> Array:
        return self.people >= 0

    def take(self, rows: Array) -> Self:
        return replace(self, people=self.people[rows])

    def one_per_genome(self, eligible: Array) -> Array:
        """The first eligible sample of each genome, which then counts once in tests and frequencies."""
        rows = np.flatnonzero(eligible & self.present)
        return np.sort(rows[np.unique(self.stored.genomes[self.people[rows]], return_index=True)[1]])


def beside(prefix: Path, ending: str) -> Path:
    """A prefix may hold dots of its own."""
    return prefix.with_name(prefix.name + ending)


def map_bed(path: Path, variants: int, people: int) -> Array:
    return np.asarray(np.memmap(path, np.uint8, "r", len(MAGIC), (variants, -(-people // 4))))


def write_about(prefix: Path, **about: Array) -> None:
    content: dict[str, Any] = {"format_version": FORMAT_VERSION} | {key: one.tolist() for key, one in about.items()}
    beside(prefix, ".json").write_text(json.dumps(content, ensure_ascii=False), encoding="utf-8")


def read_genotypes(bed: Path) -> StoredGenotypes:
    try:
        about = json.loads(bed.with_suffix(".json").read_text(encoding="utf-8"))
        if about["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{bed}: this layer has format {about['format_version']}, newer than this release's "
                f"{FORMAT_VERSION}. Upgrade omicast, or delete the file so that it is built again."
            )
        with bed.with_suffix(".bim").open("rb") as file:
            variants = pl.read_csv(file, separator="\t", has_header=False, schema=BIM, quote_char=None).drop("cm")
        ids, relatives = np.array(about["ids"], np.str_), np.array(about["relatives"], np.int64).reshape(-1, 2)
        sexes, genomes = np.array(about["sexes"]), np.array(about["genomes"])
        packed = map_bed(bed, len(variants), len(ids))
        return StoredGenotypes(ids, packed, variants, sexes, relatives, genomes, about["hwe"])
    except OSError, KeyError, ValueError, pl.exceptions.PolarsError:
        raise InputError(
            f"{bed}: this is not a whole layer written by omicast. Delete it so that it is built again."
        ) from None
