"""From a job's wildcards to its layer, its sample, the reference files that it uses and the resources that it needs."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

from omicast.cohort.sequencing import VARIANTS
from omicast.ingest.reads.sheet import Lane, Sample
from omicast.workflow.cluster import within_time_limit
from omicast.workflow.layer_plan import LayerPlan
from omicast.workflow.sequencing_plan import SequencedLayer

INDEX_GB_PER_GB = {"bwa": 1.8, "bwa-mem2": 5.5}
EXOME_SHARE = 0.05
GB_PER_THREAD = 0.1
"""About one of bwa's batches. Within a batch, reading and writing run on one thread."""


class Jobs:
    def __init__(self, plan: Callable[[Any], LayerPlan]) -> None:
        self.plan = plan

    def layer(self, wildcards: Any) -> SequencedLayer:
        return self.plan(wildcards).sequenced[wildcards.layer]

    def sample(self, wildcards: Any) -> Sample:
        return self.layer(wildcards).samples[wildcards.sample]

    def lane(self, wildcards: Any) -> Lane:
        return self.sample(wildcards).lanes[wildcards.lane]

    def layer_inputs(self, wildcards: Any, sources: tuple[str, ...]) -> dict[str, list[Path]]:
        """For the rule that builds the layers of these `sources`."""
        plan = self.plan(wildcards)
        if plan.cohort.layers[wildcards.layer].sequenced_by not in sources:
            return {"measured": [plan.no_file]}
        layer, reference = self.layer(wildcards), plan.reference
        if sources == VARIANTS:
            values, others = layer.calls, reference.marks(*layer.frequencies) + plan.models_for(layer.name)
        else:
            given = [path for path in map(Path, layer.gene_files.values()) if not path.is_relative_to(reference.store)]
            values, others = list(layer.abundances.values()), reference.marks(*layer.gene_sources) + given
        return {"measured": values, "others": others, "quality": layer.quality, "sheet": plan.sheet}

    def made(self, *names: str) -> Callable[[Any], list[Path]]:
        """The marks of these reference files, for a rule's input."""
        return lambda wildcards: self.plan(wildcards).reference.marks(*names)

    def path(self, name: str) -> Callable[[Any], str]:
        return lambda wildcards: str(self.plan(wildcards).reference.path(name))

    def joint_parts(self, wildcards: Any) -> list[Path]:
        return list(self.layer(wildcards).intervals.marks)

    def extra(self, program: str) -> Callable[[Any], list[str]]:
        return lambda wildcards: self.layer(wildcards).extra(program)

    def threads(self, most: int) -> Callable[[Any], int]:
        """Small samples finish sooner side by side than one after another with many threads each."""
        return lambda wildcards: max(1, min(most, math.ceil(self._size(wildcards, "reads") / GB_PER_THREAD)))

    def scattered(self, wildcards: Any) -> int:
        """Threads for the parts of one sample, which share a job: a job each would be 17,000 for 672 genomes."""
        return min(self.plan(wildcards).reference.parts, 13)

    def need(self, base: float, **rates: float) -> Callable[[Any, int], int]:
        """`base`, plus a rate for each unit of a size (see `_size`), all times the attempt."""

        def amount(wildcards: Any, attempt: int) -> int:
            return round(attempt * (base + sum(rate * self._size(wildcards, size) for size, rate in rates.items())))

        return amount

    def minutes(self, base: float, **rates: float) -> Callable[[Any, int], int]:
        """As `need`, and no longer than the cluster allows."""
        return lambda wildcards, attempt: within_time_limit(self.need(base, **rates)(wildcards, attempt))

    def _size(self, wildcards: Any, size: str) -> float:
        layer, given = self.layer(wildcards), dict(wildcards.items())
        match size:
            case "reads":  # Gigabytes of gzipped FASTQ: 60 for a 30x genome.
                lanes = [self.lane(wildcards)] if "lane" in given else self.sample(wildcards).lanes.values()
                return sum(lane.gigabytes for lane in lanes)
            case "index":  # Gigabytes of the aligner's index in memory.
                return layer.reference.gigabases * INDEX_GB_PER_GB[layer.tools.aligner]
            case "genome":  # Gigabases.
                return layer.reference.gigabases
            case "scattered":
                return self.scattered(wildcards)
            case "samples":
                return len(layer.samples)
        # Gigabases of all samples together: 2,000 for 672 genomes. A gigabyte of their VCF holds about ten.
        if layer.spec.vcf:
            return sum(path.stat().st_size for path in layer.spec.vcf) / 1e8
        share = (EXOME_SHARE if layer.cohort.reference.targets else 1) / (len(layer.parts) if "part" in given else 1)
        return share * len(layer.samples) * layer.reference.gigabases
