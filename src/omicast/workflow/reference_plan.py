"""The reference files that a cohort's rules use, and how each is made.

Each lies in the shared folder, named for what it is made from. A job waits on a mark among its own cohort's results
and gets the shared path as a parameter. So another cohort's run never makes it look out of date.
"""

import hashlib
import json
import math
import os
from pathlib import Path
from typing import Any, NamedTuple

from omicast.cohort.schema import Cohort
from omicast.ingest.reference.ensembl import FILES
from omicast.ingest.reference.vep_cache import find_cache
from omicast.paths import WORKFLOW

FORMAT_VERSION = 1
"""Raise it when a builder's output changes. Every sample is then aligned again."""
HUMAN_GB = 3.1
PART_GB = 0.125
INDEX_OPTION = {"bwa": "-p", "bwa-mem2": "-p", "kallisto": "-i"}
INDEX_MB_PER_GB = {"bwa": 2_000, "bwa-mem2": 28_000, "kallisto": 40_000}


class Made(NamedTuple):
    path: Path
    marks: tuple[Path, ...] = ()
    """What a job must wait for; nothing for a file of the user's."""

    @property
    def identity(self) -> str:
        if self.marks:
            return f"{self.marks[0].name}/{self.path.name}"
        return f"{self.path.resolve()} {(status := self.path.stat()).st_size} {status.st_mtime_ns}"


class Recipe(NamedTuple):
    kind: str
    folder: Path
    sources: tuple[Made, ...]
    options: dict[str, Any]
    environment: str
    memory_mb: float

    @property
    def marks(self) -> list[Path]:
        return [mark for source in self.sources for mark in source.marks]

    @property
    def arguments(self) -> str:
        return json.dumps([self.kind, str(self.folder), [str(one.path) for one in self.sources], self.options])


def shared_folder(results: Path) -> Path:
    """Not the home folder by default, where a quota would not hold a human genome's index."""
    return Path(cache, "references") if (cache := os.environ.get("OMICAST_CACHE")) else results / "_references"


class ReferencePlan:
    def __init__(self, cohort: Cohort, folder: Path, store: Path) -> None:
        self.keys, self.tools, self.folder, self.store = cohort.reference, cohort.tools, folder / "reference", store
        self.recipes: dict[str, Recipe] = {}
        self.made: dict[str, list[Made]] = {}
        keys, self.species = self.keys, self.keys.ensembl_name
        self.gigabases = _gigabases(keys.fasta, HUMAN_GB)
        self.parts = self.tools.scatter or max(1, math.ceil(self.gigabases / PART_GB))
        for name in ("fasta", "annotation", "transcripts"):
            self.made[name] = [Made(path)] if (path := getattr(keys, name)) else self._download(name)
        self.made["frequencies"] = [
            self._make("frequencies", "sites.vcf.gz", Made(path), field=keys.frequency_field)
            for path in keys.frequencies
        ]
        self.made["vep_cache"] = self._cache() if self.tools.annotator == "vep" else []
        size = _gigabases(keys.transcripts, 0.45)
        self.made["kallisto"] = [self._index("kallisto", source, size) for source in self.made["transcripts"]]
        for source in self.made["fasta"]:
            self._from_genome(self._make("genome", "genome.fa", source))

    def has(self, name: str) -> bool:
        return bool(self.made.get(name))

    def paths(self, *names: str) -> list[Path]:
        return [one.path for name in names for one in self.made.get(name, [])]

    def marks(self, *names: str) -> list[Path]:
        return [mark for name in names for one in self.made.get(name, []) for mark in one.marks]

    def path(self, name: str) -> Path:
        return self.made[name][0].path

    def intervals(self, parts: int) -> Made:
        """A folder with a BED file for each part of what is called."""
        targets = [Made(self.keys.targets)] if self.keys.targets else []
        return self._make("intervals", "", *self.made["genome"], *targets, padding=self.keys.padding, parts=parts)

    def forget_deleted(self) -> None:
        for name, recipe in self.recipes.items():
            if not recipe.folder.exists():
                (self.folder / name).unlink(missing_ok=True)

    def _from_genome(self, genome: Made) -> None:
        keys, made = self.keys, self.made
        # Ensembl's known sites are of Ensembl's genome.
        known = list(map(Made, keys.known_sites)) or ([] if keys.fasta else self._download("known_sites"))
        made["genome"], made["aligner"] = [genome], [self._index(self.tools.aligner, genome, self.gigabases)]
        made["intervals"] = [self.intervals(self.parts)]
        made["genes"] = [self._make("annotation", "genes.gff3.gz", source, genome) for source in made["annotation"]]
        made["known_sites"] = [self._make("sites", "sites.vcf.gz", source, genome) for source in known]
        for name, path in keys.vqsr.items():
            made[name] = [self._make("sites", "sites.vcf.gz", Made(path), genome)]

    def _cache(self) -> list[Made]:
        if self.keys.vep_cache:
            return [Made(find_cache(self.keys.vep_cache, self.species, self.keys.build))]
        inside = f"{self.species}/{self.keys.release}_{self.keys.build}"
        return [] if self.keys.annotation else self._download("vep_cache", inside)

    def _download(self, what: str, inside: str = "") -> list[Made]:
        if not self.species:
            return []
        options = self.keys.model_dump(include={"url", "build", "release"}) | {"species": self.species, "what": what}
        return [self._make("download", inside or FILES[what], **options)]

    def _index(self, program: str, source: Made, gigabases: float) -> Made:
        # The format of an index follows the program's version.
        pins = (WORKFLOW / "envs" / f"{program}.yaml").read_text(encoding="utf-8").splitlines()
        version = next(line for line in pins if line.strip().startswith(f"- {program} "))
        options = {"command": [program, "index", INDEX_OPTION[program]]}
        recipe = Recipe("index", Path(), (source,), options, program, INDEX_MB_PER_GB[program] * gigabases)
        return self._add(program, recipe, "index", version.strip())

    def _make(self, kind: str, file: str, *sources: Made, **options: Any) -> Made:
        recipe = Recipe(kind, Path(), sources, options, "library", 3_000 * self.gigabases * (kind == "annotation"))
        return self._add(kind, recipe, file)

    def _add(self, title: str, recipe: Recipe, file: str, version: str = "") -> Made:
        made_of = [FORMAT_VERSION, version, [source.identity for source in recipe.sources], recipe.options]
        name = f"{title}-{hashlib.sha256(json.dumps(made_of).encode()).hexdigest()[:12]}"
        self.recipes[name] = recipe._replace(folder=self.store / name)
        return Made(self.store / name / file, (self.folder / name,))


def _gigabases(fasta: Path | None, downloaded: float) -> float:
    return fasta.stat().st_size * (3.3 if fasta.suffix in (".gz", ".bgz") else 1) / 1e9 if fasta else downloaded
