"""Which reader reads each study of a layer."""

from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import NamedTuple

from omicast.cohort.schema import Cohort
from omicast.ingest.maf import maf_ids, read_maf
from omicast.ingest.matching import read_roster
from omicast.ingest.segments import read_segments, seg_ids
from omicast.ingest.study_reader import StudyReader
from omicast.ingest.table import Table


class Source(NamedTuple):
    study: str
    """Empty for a layer that is not made of studies."""
    path: Path
    peek: Callable[[], list[str]]
    """The ids alone, from as little work as will do."""
    read: Callable[[], Table]


def layer_sources(cohort: Cohort, name: str, known_features: Collection[str], folder: Path | None) -> list[Source]:
    spec = cohort.layers[name]
    roster = read_roster(cohort, spec.id_column)
    species = cohort.reference.ensembl_name
    if spec.maf:
        read = partial(read_maf, spec, roster, known_features, species)
        return [Source("", spec.maf[0], partial(maf_ids, spec, roster), read)]
    if spec.seg:
        read = partial(read_segments, spec.seg, cohort.reference.annotation, roster, species)
        return [Source("", spec.seg[0], partial(seg_ids, spec.seg, roster), read)]
    reader = StudyReader(cohort, name, roster, known_features, folder)
    return [
        Source(part.study, part.path, partial(reader.peek, at), partial(reader.read, at))
        for at, part in enumerate(reader.parts)
    ]
