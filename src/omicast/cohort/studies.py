"""The keys of a cohort file that concern tables, GEO series and raw microarrays."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from omicast.cohort.fields import File, Files, Section, Text, Values

type LayerKind = Literal["counts", "expression", "methylation", "mirna", "protein", "cnv", "mutation", "numeric"]

SOURCES = ("table", "geo", "arrays")
BELONGS_WITH = {
    "platforms": (*SOURCES, "studies"),
    "label": ("geo", "arrays", "studies"),
    "columns": ("geo", "arrays", "studies"),
    "exclude": SOURCES,
    "samples_in": ("table",),
}


class StudyKeys(Section):
    """The keys that a layer of one source shares with each entry under `studies`."""

    table: Files = Field([], description="A table of samples and features, or one per study.")
    geo: Files = Field([], description="GEO series matrices or SOFT files, or their accessions.")
    arrays: File | None = Field(None, description="A list of raw arrays: sample, file and platform.")
    platforms: Files = Field([], description="Maps from probes to genes, their GPL accessions, and CDF files.")
    label: Text | None = Field(
        None, description="The characteristic, or column of the array list, that fills the sheet's column `label`."
    )
    columns: dict[Text, Text] = Field({}, description="As `label`, for other columns: `{sex: gender}`.")
    exclude: dict[Text, Values] = Field(
        {},
        description="Samples to leave out: ids, or fields with their values, of which any one suffices. "
        "One that matches nothing is an error. A table takes ids only.",
    )
    samples_in: Literal["rows", "columns"] | None = Field(
        None, description="Where the samples are, for a table that does not show it."
    )

    @property
    def study_files(self) -> list[Path]:
        return [*self.table, *self.geo, *filter(None, [self.arrays]), *self.platforms]

    @property
    def filled_columns(self) -> dict[str, str]:
        return self.columns | ({"label": self.label} if self.label else {})

    @field_validator("exclude", mode="before")
    @classmethod
    def _ids_as_a_field(cls, given: Any) -> Any:
        return ({"sample": given} if given else {}) if isinstance(given, str | list) else given

    @model_validator(mode="before")
    @classmethod
    def _with_accessions_fetched(cls, given: Any, info: ValidationInfo) -> Any:
        """Here, so that the rest sees only files, and so that no cluster node needs the internet."""
        if not info.context or not isinstance(given, dict) or not given.keys() & {"geo", "platforms"}:
            return given
        from omicast.cohort.geo_cache import with_files

        return with_files(given, info.context["folder"])


class Study(StudyKeys):
    """One study of a layer."""

    kind: LayerKind | None = Field(None, description="What was measured, if not as in the rest of the layer.")

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        check_source(self, SOURCES, BELONGS_WITH)
        return self


def check_source(section: Section, sources: tuple[str, ...], belongs_with: dict[str, tuple[str, ...]]) -> None:
    if len(given := [key for key in sources if getattr(section, key)]) != 1:
        raise ValueError(f"give exactly one of {', '.join(map(repr, sources))}.")
    for key, owners in belongs_with.items():
        if getattr(section, key) != type(section).model_fields[key].default and given[0] not in owners:
            raise ValueError(f"'{key}' belongs with {' or '.join(map(repr, owners))}. Remove it here.")


def inherited(layer: dict[str, Any], study: Any) -> Any:
    """A study as written, with the keys that its layer gives to all its microarrays."""
    if not isinstance(study, dict) or "table" in study:
        return study
    # A manifest maps the probes itself, so no platform is to be fetched.
    layer = ({"platforms": []} if "manifest" in layer else {}) | layer
    return {key: layer[key] for key in ("platforms", "label", "columns") if key in layer} | study
