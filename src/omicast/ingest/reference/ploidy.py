"""Where people have a single copy of the genome. A human build is known by the length of its X."""

from collections.abc import Mapping

from omicast.ingest.reference.contigs import contig_key

TWO_COPIES, ONE_IN_MEN, ONE_COPY = range(3)
ONLY_ON_X = {
    155_270_560: range(2_699_521, 154_931_044),
    156_040_895: range(2_781_480, 155_701_383),
    154_259_566: range(2_394_411, 153_925_835),
}
"""The positions between the pseudoautosomal regions, in GRCh37, GRCh38 and CHM13."""


def ploidy(chrom: str, position: int, lengths: Mapping[str, int | None]) -> int:
    """An X of unknown length is taken to have no pseudoautosomal regions."""
    if (key := contig_key(chrom)) != "X":
        return ONE_COPY if key in ("Y", "MT") else TWO_COPIES
    own = ONLY_ON_X.get(lengths.get(chrom) or 0)
    return ONE_IN_MEN if own is None or position in own else TWO_COPIES
