"""Column titles that say what a column holds."""

import re

SAMPLES = re.compile(r"(bcr|tumor)?(sample|patient|subject|donor|participant|specimen|barcode)s?(id|name|barcode)?|iid")
FEATURES = re.compile(
    r"(hugo|hgnc|ensembl|entrez)?"
    r"(gene|feature|probe|probeset|transcript|protein|peptide|mirna|cpg|metabolite|symbol)(id|name|symbol)?s?"
    r"|ensembl(id)?|entrez(id)?|idref|compositeelementref|targetid|ilmnid"
)
PLACES = re.compile(
    r"chr|chrom|chromosome|seqnames?|(gene)?(start|end)|stop|strand|(gene|effective)?length|width"
    r"|position|pos|mapinfo|description|(gene)?(bio)?type|cytoband|locusid"
)


def plain_title(title: str) -> str:
    return re.sub(r"[\W_]", "", title.lower())


def names_samples(title: str) -> bool:
    return SAMPLES.fullmatch(plain_title(title)) is not None


def names_features(title: str) -> bool:
    return FEATURES.fullmatch(plain_title(title)) is not None


def describes_features(title: str) -> bool:
    """Whether a column is about the features even if it holds numbers, as featureCounts' Length does."""
    return names_features(title) or PLACES.fullmatch(plain_title(title)) is not None
