"""The keys of a cohort file. The Snakefile loads this module, so it imports no numerical library."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator
from pydantic.json_schema import SkipJsonSchema

from omicast.cohort import sequencing, studies
from omicast.cohort.fields import File, Files, Filesets, Location, Methods, Name, Section, Text, Texts, Values
from omicast.cohort.sequencing import Reference, SequencingKeys, Tools
from omicast.cohort.studies import LayerKind, Study, StudyKeys

type Score = Annotated[float, Field(ge=0, le=1e6)]
type ShiftAction = Literal["accept", "align"]

SOURCES = (*studies.SOURCES, "studies", "plink", "maf", "seg", *sequencing.SOURCES)
BELONGS_WITH: dict[str, tuple[str, ...]] = {"qc": ("plink",), "manifest": ("table", "geo", "studies")}
BELONGS_WITH |= studies.BELONGS_WITH
BELONGS_WITH |= dict.fromkeys(("sequenced", "per", "scores", "filters"), ("maf",))
BELONGS_WITH |= {key: (*BELONGS_WITH.get(key, ()), *owners) for key, owners in sequencing.BELONGS_WITH.items()}
INFERENCE_FLAGS = {"donor": "infers_donor", "batch": "infers_batch"}
FIXED_KINDS = {"maf": "mutation", "seg": "cnv", "manifest": "methylation"} | sequencing.FIXED_KINDS


class GenotypeQC(Section):
    """The thresholds of a layer's genotype QC, with the flags that do the same in PLINK."""

    variant_missing: float = Field(
        0.05, ge=0, le=1, description="Drops variants that miss a larger share of calls, as `--geno`."
    )
    sample_missing: float = Field(
        0.05, ge=0, le=1, description="Drops people who miss a larger share of calls, as `--mind`."
    )
    maf: float = Field(0.01, ge=0, le=0.5, description="Drops variants that are rarer among founders, as `--maf`.")
    heterozygosity: float = Field(
        3, ge=0, description="Drops people more deviations than this from the mean rate of `--het`; 0 drops none."
    )
    sex: bool = Field(True, description="Drops people whose X does not confirm their recorded sex, as `--check-sex`.")
    female_f: float = Field(0.8, description="A woman's inbreeding coefficient on X must be under this.")
    male_f: float = Field(0.8, description="A man's inbreeding coefficient on X must be over this.")
    kinship: float = Field(
        0.0884,
        ge=0.02,
        le=0.354,
        description="From this kinship (`--make-king`) people share a fold. Nobody is dropped, and duplicates count"
        " once.",
    )
    hwe: float = Field(
        1e-6,
        ge=0,
        le=1,
        description="Each training fold drops variants with a lower Hardy-Weinberg p-value among its controls, as "
        "`--hwe`, unless the [cases explain it](genotypes.md#qc).",
    )


class LayerSpec(SequencingKeys, StudyKeys):
    """Where one layer's measurements are, and what they are."""

    studies: dict[Text, Study] = Field({}, description="[Studies](#studies) by name, each with a source of its own.")
    plink: Filesets = Field([], description="The prefix of a [PLINK fileset](genotypes.md), or one per chromosome.")
    maf: Files = Field([], description="[Somatic mutations](somatic.md), in one MAF file or several.")
    sequenced: File | None = Field(
        None,
        description="A list of all sequenced samples; by default those in the MAF. One without a mutation is zeros,"
        " and one that was not sequenced lacks the layer.",
    )
    per: Literal["gene", "mutation"] = Field(
        "gene", description="A feature for each `gene`, or for each `mutation`, such as `IDH1:p.R132H`."
    )
    scores: dict[Text, Score] = Field(
        {}, description="Scores by impact or consequence, in place of 5, 3 and 2: `{low: 0, stop_gained: 10}`."
    )
    filters: Texts = Field(
        [],
        description="Values of FILTER to accept besides `PASS` and a blank. A MAF's `wga`, `native_wga_mix` and "
        "`nonpreferredpair`, with which MC3 marks whole samples, pass too. Its calls of the status `germline`, "
        "`LOH`, `wildtype` or `invalid` are left out unless listed here.",
    )
    seg: Files = Field([], description="[Copy-number segments](somatic.md#copy-number), in one file or several.")
    manifest: File | None = Field(
        None, description="The gene of each [methylation probe](somatic.md), and its place there."
    )
    qc: GenotypeQC | None = Field(None, description="The [thresholds](#qc) of genotype QC.")
    kind: LayerKind = Field(
        "numeric",
        description="What was measured, which sets the [normalisation](tables.md#kinds); by default what the source"
        " implies, or else `numeric`.",
    )
    id_column: Text | None = Field(
        None,
        description="The sheet's column that holds this layer's own ids. Samples with the same value share that "
        "row, and count as one donor.",
    )
    preselected: bool = Field(
        False, description="Says that the features were chosen upstream with labels, which makes scores optimistic."
    )
    gene_pattern: str | None = Field(
        None,
        description="A regular expression whose one group is the gene symbol, such as `'^(.+)_[0-9]+$'`. Gene sets "
        "are matched through it; features keep their names.",
    )

    @property
    def files(self) -> list[Path]:
        named = [*(path for fileset in self.plink for path in fileset), *self.maf, self.sequenced, *self.seg]
        named += [path for keys in (self, *self.studies.values()) for path in keys.study_files]
        return [path for path in dict.fromkeys([*named, self.manifest, *self.sequencing_files]) if path]

    @property
    def has_raw_arrays(self) -> bool:
        return any(keys.arrays for keys in (self, *self.studies.values()))

    @property
    def describes_samples(self) -> bool:
        """Whether its files give the sheet columns."""
        return any(keys.geo or keys.arrays for keys in (self, *self.studies.values()))

    @model_validator(mode="before")
    @classmethod
    def _with_implied_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        kinds = FIXED_KINDS | dict.fromkeys(("geo", "arrays", "studies"), "expression")
        implied = next(({"kind": kind} for key, kind in kinds.items() if given.get(key)), {})
        if isinstance(named := given.get("studies"), dict):
            given = given | {"studies": {name: studies.inherited(given, study) for name, study in named.items()}}
        return implied | ({"gene_pattern": "^([^:]+):"} if given.get("per") == "mutation" else {}) | given

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        studies.check_source(self, SOURCES, BELONGS_WITH)
        for key, kind in FIXED_KINDS.items():
            if getattr(self, key) and self.kind != kind:
                raise ValueError(f"a layer with '{key}' is of the kind '{kind}'. Remove 'kind'.")
        return self

    @field_validator("gene_pattern")
    @classmethod
    def _has_one_group(cls, pattern: str | None) -> str | None:
        try:
            if pattern is None or re.compile(pattern).groups == 1:
                return pattern
        except re.error as error:
            raise ValueError(f"this is not a regular expression ({error}). Correct it.") from None
        raise ValueError(r"put one pair of brackets around the gene symbol, as in '^(.+)_\d+$'.")


class OutcomeSpec(Section):
    """The sheet's columns that make one outcome: `class`, `number`, or `time` with `event`."""

    class_: Text | None = Field(None, alias="class", description="The column of class labels.")
    positive: Text | None = Field(
        None,
        description="Of two classes, the case. Without it, a name such as `control`, `normal`, `healthy`, `no`, `0`"
        " or `false` is the negative, or else the earlier name is; a note says which.",
    )
    classes: dict[Text, Values] | None = Field(
        None, description="Each class with the labels that belong to it. Other labels are missing."
    )
    number: Text | None = Field(None, description="The column of numbers.")
    time: Text | None = Field(
        None, description="The column of follow-up times. Zero is kept, and a negative time is an error."
    )
    event: Text | None = Field(None, description="The column that says whether a time ends in the event.")
    event_value: Text | None = Field(
        None,
        description="The value that marks the event; any other is censored. Needed for every coding but 1/0, "
        "true/false, yes/no, dead/alive, deceased/living, event/censored and "
        "cBioPortal's `1:...`/`0:...`, and for a column with a title such as `censored`, `CNSR` or `alive`.",
    )

    @property
    def kind(self) -> Literal["class", "number", "survival"]:
        return "class" if self.class_ else "number" if self.number else "survival"

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(column for column in (self.class_, self.number, self.time, self.event) if column)

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if sum(map(bool, (self.class_, self.number, self.time or self.event))) != 1:
            raise ValueError("give exactly one of 'class', 'number', or 'time' with 'event'.")
        if bool(self.time) != bool(self.event):
            raise ValueError("a survival outcome needs both 'time' and 'event'. Add the other.")
        if (self.positive or self.classes) and not self.class_:
            raise ValueError("'positive' and 'classes' belong with 'class'. Remove them here.")
        if self.event_value and not self.event:
            raise ValueError("'event_value' belongs with 'time' and 'event'. Remove it here.")
        return self


class Validation(Section):
    """How samples are held out: by one of `folds`, `test_fraction`, `split` and `leave_out`. With none, each batch
    is left out in turn if there are three or more, and else there are five folds."""

    folds: int | None = Field(None, ge=2, le=1000, description="The number of cross-validation folds.")
    repeats: int = Field(1, ge=1, le=1000, description="How many times random splits are drawn.")
    seed: int = Field(0, ge=0, lt=2**31, description="The seed of splits and models.")
    split: Text | None = Field(None, description="The column that says `train` or `test`, or is blank.")
    leave_out: Text | None = Field(None, description="The column whose groups are held out in turn.")
    test_fraction: float | None = Field(None, gt=0, lt=1, description="The share held out at random.")

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        given = [key for key in ("folds", "split", "leave_out", "test_fraction") if getattr(self, key)]
        if len(given) > 1:
            raise ValueError(f"'{given[0]}' and '{given[1]}' are different ways to split. Keep one.")
        if self.repeats > 1 and (self.split or self.leave_out):
            raise ValueError(f"'{given[0]}' gives the same split every time. Remove 'repeats'.")
        return self


class Cohort(Section):
    """A cohort file. Every field has a default, so that a job can be given just the part that it needs."""

    name: Name = Field("cohort", description="The cohort's folder of results; by default the file's stem.")
    description: str = Field("", description="A sentence or two for the top of the report.")
    samples: File | None = Field(
        None,
        description="The [sample sheet](cohort-file.md#the-sample-sheet). Needed for every key that names a column,"
        " unless [GEO series or arrays](microarrays.md) bring their own.",
    )
    where: dict[Text, Values] = Field(
        {},
        description="Keeps the rows that have one of the given values in every given column: `{visit: baseline, "
        "site: [A, B]}`.",
    )
    sample_ids: Literal["tcga"] | None = Field(
        None, description="`tcga` matches [barcodes to patients](tables.md#tcga-barcodes), taking the primary tumour."
    )
    layers: dict[Name, LayerSpec] = Field(
        {}, description="The [layers](#layers) of molecular data, by name. At least one is needed."
    )
    reference: Reference = Field(Reference(), description="The [files that describe the genome](#reference).")
    tools: Tools = Field(Tools(), description="The [programs](#tools) that align, call and annotate.")
    outcomes: dict[Text, OutcomeSpec] = Field(
        {},
        description="The [outcomes](#outcomes) to predict, by name. Without any, a run ends with the layers and "
        "their QC.",
    )
    covariates: Texts = Field([], description="The sheet's columns of clinical predictors, as numbers or labels.")
    donor: Text | None = Field(
        None,
        description="The column that groups one donor's samples, which never straddle a split. A sample with a "
        "blank is its own donor. `none` turns off the [search for one](cohort-file.md#donors-and-duplicates).",
    )
    batch: Text | None = Field(
        None,
        description="The column of each sample's batch or study. It guides splits and shuffles, and values are "
        "[corrected for it](batches.md). `none` says that there is no such column, and that none is to be inferred.",
    )
    infers_donor: SkipJsonSchema[bool] = Field(True, description="False under `donor: none`; not a key of the file.")
    infers_batch: SkipJsonSchema[bool] = Field(True, description="False under `batch: none`; not a key of the file.")
    validation: Validation = Field(
        Validation.model_validate({}), description="[How samples are held out](#validation)."
    )
    methods: Methods | None = Field(
        None,
        description="The [methods](methods.md) to run: a name, a list of names, or a map from names to options; by "
        "default `stack`.",
    )
    gene_sets: Files = Field(
        [], description="GMT files, for [enrichment](enrichment.md) and the gene selection of `moals`."
    )
    string_links: Files = Field(
        [],
        description="Links between genes from STRING, for [`moals`](methods/moals.md): an exported network, or its "
        "links file with its info file.",
    )
    audit: bool = Field(
        False, description="Also runs [the audit](audit.md): the published protocols, and shuffled labels."
    )
    shuffles: int = Field(5, ge=2, le=100, description="How many times the audit shuffles the labels.")
    hide_ids: bool = Field(
        False, description="Leaves the ids of samples and donors [out of the report](report.md#sharing)."
    )
    apply: dict[Name, Location] = Field({}, description="[Saved models](apply.md) that score this cohort, by name.")
    shifts: dict[Text, ShiftAction] = Field(
        {},
        description="By layer or covariate, how saved models treat a [shift from their training data]"
        "(apply.md#shifts-and-units): `accept` uses the values as given, and `align` rescales each sample of a layer.",
    )

    @model_validator(mode="before")
    @classmethod
    def _replace_none_with_flags(cls, content: Any) -> Any:
        """A serialised cohort has its flags already, so `none` in it is the name of a column."""
        if not isinstance(content, dict):
            return content
        for key, flag in INFERENCE_FLAGS.items():
            if flag not in content and isinstance(content.get(key), str) and content[key].strip().lower() == "none":
                content = content | {key: None, flag: False}
        return content

    @property
    def only_scored(self) -> bool:
        return bool(self.apply) and not self.trains

    @property
    def trains(self) -> bool:
        """Whether models are fitted to this cohort, rather than only applied to it."""
        return bool(self.outcomes) and (bool(self.methods) or not self.apply)
