"""Reads the parts of a layer: tables, GEO series and normalised arrays."""

import re
from collections.abc import Collection
from dataclasses import replace
from functools import cache
from pathlib import Path

from omicast.cohort.array_list import ArraySet, chip_layout, is_cdf
from omicast.cohort.geo import Series
from omicast.cohort.labels import column_key, label_key, some
from omicast.cohort.parts import Part, having, layer_parts
from omicast.cohort.schema import Cohort
from omicast.errors import InputError
from omicast.ingest.formats import read_grid
from omicast.ingest.geo import series_grid
from omicast.ingest.matching import Roster
from omicast.ingest.platforms import ProbeMap, as_genes, fitting_map, no_map, read_probe_maps
from omicast.ingest.raw_arrays import normalised_file, read_normalised
from omicast.ingest.table import Table, table_of, unread_table
from omicast.ingest.table_samples import TableSamples, match_names, peek_samples

BY_WHERE = "left out by 'where'"


class StudyReader:
    def __init__(
        self, cohort: Cohort, layer: str, roster: Roster, known_features: Collection[str], folder: Path | None
    ) -> None:
        """`folder` is the cohort's results, where rules have left the normalised arrays."""
        self.layer, self.known_features, self.folder = layer, known_features, folder
        self.spec, self.maps_in = cohort.layers[layer], cache(read_probe_maps)
        self.parts, self.unwanted = layer_parts(self.spec), set[int]()
        self.normalised = [list(part.fields) for part in self.parts]
        labelled = {name for part in self.parts if part.keys.filled_columns for name in part.fields}
        added = {name for name, found in zip(labelled, roster.spellings([*labelled]), strict=True) if not found}
        self.roster = replace(roster, listed=roster.listed | added, wanted=roster.wanted | added)
        for column in roster.undecided:
            self._choose(column, cohort.where[column])

    def _choose(self, column: str, wanted: list[str]) -> None:
        """Applies `where` to a column that the studies give, so that one that is left out costs the rest no gene."""
        studies = set(map(label_key, wanted)) if column_key(column) == "study" else set()
        kept = [having(part.fields, column, wanted) for part in self.parts]
        chosen = {at for at, part in enumerate(self.parts) if label_key(part.study) in studies or kept[at]}
        for at, part in enumerate(self.parts if chosen else []):
            self.unwanted |= {at} - chosen
            self.parts[at] = part.without({name: BY_WHERE for name in part.fields if name not in kept[at]})

    def peek(self, at: int) -> list[str]:
        part = self.parts[at]
        if not isinstance(part.origin, Path):
            return list(self._described(part, part.origin).kept)
        if at in self.unwanted:
            return []
        return peek_samples(part.path, self._roster(part), part.keys.samples_in, self.known_features)

    def read(self, at: int) -> Table:
        part, own_maps = self.parts[at], list[ProbeMap]()
        if isinstance(origin := part.origin, Path):
            if at in self.unwanted:
                return unread_table(origin, [], f"The study {part.study} is {BY_WHERE}.")
            table = table_of(
                read_grid(origin), part.kind, part.keys.samples_in, self._roster(part), self.known_features
            )
            self._check_exclusions(part, table)
            return self._with_genes(table, part, "", [])
        samples = self._described(part, origin)
        if not samples.kept:
            reasons = some(dict.fromkeys(row.reason for row in samples.dropped))
            return unread_table(part.path, samples.dropped, f"No sample of {part.study} is used: {reasons}.")
        if isinstance(origin, Series):
            table = table_of(series_grid(origin), part.kind, "columns", self._roster(part), ())
            own_maps = [] if self.spec.manifest else self.maps_in(part.path)
        else:
            assert self.folder, "raw arrays are normalised by a rule of the workflow"
            file = normalised_file(self.folder, self.layer, at)
            table, own_maps = read_normalised(file, origin, self.normalised[at], self._roster(part), samples)
        if again := [name for name, reason in part.left_out.items() if reason.startswith("already")]:
            table.notes.append(f"{part.study} shares {some(again, 3)} with an earlier series; each is used once.")
        return self._with_genes(table, part, origin.platform.upper(), own_maps)

    def _roster(self, part: Part) -> Roster:
        return replace(self.roster, left_out=part.left_out)

    def _described(self, part: Part, origin: Series | ArraySet) -> TableSamples:
        """A sheet may pass over a whole platform of a series or list, but not the whole of either."""
        siblings = [other for other in self.parts if other.keys is part.keys and _family(other) == _family(part)]
        is_known = not part.fields or any(self.roster.hits([*other.fields]) for other in siblings)
        samples = match_names(list(origin.fields), self._roster(part), part.path, some_must_match=not is_known)
        if samples.kept and isinstance(origin, Series) and origin.no_values:
            raise InputError(origin.no_values)
        if isinstance(origin, ArraySet):
            # A CDF that is named but absent is to be reported before any job starts.
            chip_layout(origin, part.keys.platforms)
        return samples

    def _check_exclusions(self, part: Part, table: Table) -> None:
        in_file = {row.name for row in table.dropped} | set(self.roster.spellings([row.name for row in table.dropped]))
        if len(part.keys.table) == 1 and (absent := sorted(part.left_out.keys() - in_file)):
            raise InputError(f"{part.path}: 'exclude' names {some(absent)}, which the table lacks. Check the ids.")

    def _with_genes(self, table: Table, part: Part, platform: str, own_maps: list[ProbeMap]) -> Table:
        """The maps under `platforms` come before any that the file itself holds."""
        accession = platform if re.fullmatch(r"GPL\d+", platform) else ""
        given = [one for path in part.keys.platforms if not is_cdf(path) for one in self.maps_in(path)]
        own_maps = [one for one in own_maps if one.rows["gene"].is_not_null().any()]
        if fit := fitting_map(table.features, accession, given) or fitting_map(table.features, accession, own_maps):
            return as_genes(table, *fit)
        symbols = {gene for one in given for gene in one.rows["gene"].drop_nulls().unique()}
        if given and 4 * len(symbols.intersection(table.features)) < min(len(symbols), len(table.features)) + 1:
            raise no_map(table, accession, given)
        if not given and not isinstance(part.origin, Path) and not self.spec.manifest:
            table.notes.append(
                f"The features of {part.study or part.path.name} stay as they are, such as {table.features[0]}. "
                f"To turn probes into genes, add {accession or 'a map'} to 'platforms'."
            )
        return table


def _family(part: Part) -> object:
    return part.origin.name.partition("-GPL")[0] if isinstance(part.origin, Series) else part.path
