"""What each file in a folder is, mostly by its name."""

import re
from collections import defaultdict
from pathlib import Path

from omicast.cohort.array_files import identify
from omicast.cohort.streams import plain_name
from omicast.errors import InputError

MAX_FILES = 200_000
SKIPPED = {"results", "logs", "__MACOSX"}
TABLE = r"\.(tsv|csv|txt|tab|xlsx?|ods|parquet|h5ad)$"
VCF, FASTA = r"\.(vcf|bcf)$", r"\.(fa|fasta|fna)$"
NOT_RAW = r"(?<!non)(?<!non.)(?<!un)normali[sz]ed|processed|control.?(probe|gene)"
ROLES = {
    "fastq": r"\.f(ast)?q$",
    "bam": r"\.(bam|cram)$",
    "plink": r"\.(bim|pgen)$",
    "frequencies": rf"gnomad.*{VCF}",
    "known_sites": rf"(dbsnp|mills|known).*{VCF}",
    "truth": rf"truth.*{VCF}",
    "vcf": VCF,
    "transcripts": rf"(cdna|transcript|rna).*{FASTA}",
    "fasta": FASTA,
    "annotation": r"\.(gff3?|gtf)$",
    "gene_sets": r"\.gmt$",
    "maf": r"\.maf(\.tsv|\.txt)?$|^data_mutations(_extended)?\.txt$",
    "seg": rf"\.seg(\.v\d)?(\.txt)?$|segments?{TABLE}",
    "geo": r"series_matrix\.txt$|^gse.*\.soft$",
    "platforms": r"^gpl\d+",
    "arrays": r"\.cel$",
    "quant": r"^(abundance\.tsv|quant\.sf)$",
    "tx2gene": rf"(tx2gene|t2g).*{TABLE}",
    "notes": r"^(readme|licen[cs]e|md5)",
    "table": TABLE,
}
"""The first pattern that fits a name, without its compression and in lower case, decides."""


def files_by_role(folder: Path) -> dict[str, list[Path]]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Name the folder that holds the cohort's files.")
    found, seen = defaultdict(list), 0
    for parent, folders, names in folder.absolute().walk():
        folders[:] = sorted(name for name in folders if name not in SKIPPED and not name.startswith("."))
        if (seen := seen + len(names)) > MAX_FILES:
            raise InputError(f"{folder} holds over {MAX_FILES:,} files. Name the folder of one cohort.")
        for path in (parent / name for name in sorted(names) if not name.startswith((".", "~$"))):
            name = plain_name(path).name.lower()
            if path.is_file() and (role := next((role for role, form in ROLES.items() if re.search(form, name)), None)):
                found["arrays" if role == "table" and _is_scan(path) else role].append(path)
    return found


def _is_scan(path: Path) -> bool:
    """Agilent's and Illumina's files end in .txt as tables do. Illumina's controls and results have the same form."""
    try:
        return not re.search(NOT_RAW, path.name.lower()) and bool(identify(path))
    except InputError:
        return False


def stem(path: Path) -> str:
    """A file's name without its endings, as it can name a layer."""
    return re.sub(r"[^\w-]+", "_", plain_name(path).stem).strip("_")[:50] or "layer"
