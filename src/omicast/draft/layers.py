"""The layers and the reference that a folder's files make."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from omicast.arrays import Array
from omicast.cohort.array_files import identify
from omicast.cohort.layer_file import StoredLayer
from omicast.cohort.sheet import read_whole_sheet
from omicast.cohort.streams import plain_name
from omicast.draft.columns import lists_files
from omicast.draft.fastq import pair_fastqs
from omicast.draft.files import stem
from omicast.draft.text import Draft, Line
from omicast.errors import InputError
from omicast.ingest.layers import build_layer
from omicast.tsv import write_tsv

type Found = Mapping[str, list[Path]]

KINDS = {
    "mirna": r"mi(cro)?_?rna",
    "methylation": r"meth(?!od)|beta",
    "protein": r"prot(?!ein.?coding|ocol)|rppa",
    "cnv": r"cnv|cna|copy.?n",
    "mutation": r"(?<!per)mut(?!ant)",
    "expression": r"rna|expr|tpm|fpkm|count|^gse\d",
}
BUILDS, RELEASE = {"GRCh37": r"[bv]37|grch37|hg19", "GRCh38": r"hg38|grch38|assembly38"}, 115


def reference_lines(found: Found) -> Iterator[Line]:
    for key in ("fasta", "annotation", "transcripts"):
        for at, path in enumerate(sorted(found[key], key=lambda path: -path.stat().st_size)):
            yield Line(("reference", key), path, active=at == 0)
    yield from (Line(("reference", key), found[key]) for key in ("known_sites", "frequencies") if found[key])
    complete = (found["fasta"] and found["annotation"]) or (found["transcripts"] and not found["bam"])
    if (found["fastq"] or found["bam"]) and not complete:
        comment = "A guess. Whatever the reference lacks is downloaded from this release of Ensembl."
        # Genes of one build on the genome of another would be wrong without a sign.
        own = " ".join(path.name.lower() for path in (*found["fasta"], *found["annotation"]))
        build = next((build for build, form in BUILDS.items() if re.search(form, own)), None)
        for key, value in {"species": "homo_sapiens", "build": build or "GRCh38", "release": RELEASE}.items():
            yield Line(("reference", key), value, comment * (key == "species"), active=bool(build or not own))


def format_layers(found: Found) -> Iterator[tuple[str, dict[str, object]]]:
    """Layers of the formats that say what they hold."""
    prefixes = [path.with_suffix("") for path in sorted(found["plink"], key=lambda path: -path.stat().st_size)]
    for name, own in _by_chromosome(list(dict.fromkeys(prefixes)), lambda path: path.name).items():
        yield name, {"plink": own}
    for name, own in _by_chromosome(found["vcf"], stem).items():
        yield name, {"vcf": own}
    if found["maf"]:
        yield "mutations", {"maf": found["maf"]}
    if found["seg"]:
        yield "cnv", {"seg": found["seg"]}
    if found["geo"]:
        yield "expression", {"geo": found["geo"]} | ({"platforms": found["platforms"]} if found["platforms"] else {})
    for folder in dict.fromkeys(path.parents[1] for path in found["quant"]):
        yield stem(folder), {"quant": folder} | ({"tx2gene": found["tx2gene"][0]} if found["tx2gene"] else {})


def listed_layers(found: Found, draft: Draft) -> Iterator[tuple[str, dict[str, object]]]:
    """Layers of a file per sample. Each needs a list of them, which is written beside the cohort file."""
    rna = [path for path in found["fastq"] if re.search(r"(?<![a-z])m?rna", "/".join(path.parts[-3:]).lower())]
    rna = rna or (found["fastq"] if found["transcripts"] and not found["fasta"] else [])
    lists: dict[tuple[str, str], tuple[Sequence[str], Sequence[Sequence[object]]]] = {
        ("rna", "rna_reads"): (("sample", "r1", "r2"), pair_fastqs(rna)),
        ("variants", "dna_reads"): (("sample", "r1", "r2"), pair_fastqs(sorted({*found["fastq"]} - {*rna}))),
        ("aligned", "dna_reads"): (("sample", "bam"), [(path.stem, path) for path in found["bam"]]),
        ("arrays", "arrays"): (
            ("sample", "file"),
            [(name, path) for path in found["arrays"] for name in _array_ids(path)],
        ),
    }
    for (name, key), (header, rows) in lists.items():
        if rows:
            path = draft.path.with_name(f"{draft.path.stem}.{name}.tsv")
            if not path.exists():
                write_tsv(path, header, rows)
            yield name, {key: path}


def table_layers(tables: Sequence[Path], draft: Draft) -> Iterator[tuple[str, dict[str, object]]]:
    """Tables with the same features and other samples are the studies of one layer."""
    groups: list[tuple[list[Path], StoredLayer, set[str]]] = []
    for path in tables:
        try:
            layer = build_layer(draft.cohort(Line(("layers", "x"), {"table": path}), alone=True), "x")[0]
        except InputError:
            if not _lists_files(path):
                yield stem(path), {"table": path}
            continue
        for paths, first, ids in groups:
            if ids.isdisjoint(layer.ids) and np.isin(layer.features, first.features).mean() > 0.5:
                paths.append(path)
                ids.update(layer.ids)
                break
        else:
            groups.append(([path], layer, set(layer.ids)))
    for paths, layer, _ in groups:
        kind = _kind(paths[0].name.lower(), np.nan_to_num(layer.values[:20]))
        yield (kind if paths[1:] else stem(paths[0])), {"table": paths if paths[1:] else paths[0], "kind": kind}


def _kind(name: str, values: Array) -> str:
    """The first kind that the name suggests and the values allow: mutant_rna_copy.tsv holds expression."""
    low, high, whole = values.min(), values.max(), not (values % 1).any()
    if whole and low >= 0 and high > 100 and not re.search(f"{KINDS['mirna']}|{KINDS['protein']}", name):
        return "counts"
    allowed = {
        "mutation": whole and low >= 0 and 2 * np.count_nonzero(values) <= values.size,
        "methylation": high <= 110,
    }
    return next((kind for kind, form in KINDS.items() if re.search(form, name) and allowed.get(kind, True)), "numeric")


def _lists_files(path: Path) -> bool:
    try:
        return path.stat().st_size < 1_000_000 and lists_files(read_whole_sheet(path))
    except InputError:
        return False


def _by_chromosome(paths: Sequence[Path], name_of: Callable[[Path], str]) -> dict[str, list[Path]]:
    groups: dict[str, list[Path]] = {}
    for path in paths:
        name = re.sub(r"[._-]?chr(om)?_?(\d+|X|Y|MT?)(?![a-z])", "", name_of(path), flags=re.IGNORECASE)
        groups.setdefault(re.sub(r"[^\w-]+", "_", name).strip("_") or "variants", []).append(path)
    return groups


def _array_ids(path: Path) -> list[str]:
    """An Illumina export can hold several arrays. GEO adds the depositor's own name to a file's accession."""
    with suppress(InputError):
        if len(names := list(identify(path).arrays)) > 1:
            return names
    accession = re.match(r"GSM\d+", path.name, re.IGNORECASE)
    return [accession[0].upper() if accession else plain_name(path).stem]
