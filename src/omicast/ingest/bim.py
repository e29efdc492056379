"""The variants of a PLINK fileset, from its .bim or .pvar file."""

from pathlib import Path

import polars as pl

from omicast.cohort.genotypes import BIM
from omicast.errors import InputError
from omicast.genetics.chromosomes import normalise_chromosomes

PVAR = {"CHROM": "chrom", "ID": "id", "CM": "cm", "POS": "pos", "ALT": "counted", "REF": "other"}
NEEDED = [name for name in BIM if name != "cm"]


def read_variants(path: Path) -> pl.DataFrame:
    """The columns of a .bim file. In a .pvar file, the counted allele is ALT."""
    names, lines = _lines(path)
    line, first = pl.col("line"), lines["line"][0]
    tabbed = line if "\t" in first and " " not in first else line.str.replace_all(r"\s+", "\t")
    width = len(first.split())
    titles = names or (NEEDED if width == len(NEEDED) else list(BIM))
    table = lines.select("number", tabbed.str.split_exact("\t", len(titles)).struct.rename_fields([*titles, "more"]))
    table = table.unnest("line").with_columns(pl.col("pos").cast(pl.Float64, strict=False).cast(pl.Int64, strict=False))
    # Without titles, a line with more columns than the first may have any of them out of place.
    shifted = pl.lit(False) if names else pl.col("more").is_null() == (width > len(titles))
    blank = pl.any_horizontal(pl.col(NEEDED).is_null(), pl.col("chrom", "id", "counted", "other") == "")
    if len(faulty := table.filter(blank | shifted)):
        raise InputError(
            f"{path}, line {faulty['number'][0]}: this is not a variant with a chromosome, an id, a position and "
            "two alleles, in the columns of the first line. Restore the file that PLINK wrote."
        )
    # A chip has few distinct alleles and chromosomes, so only those are looked at.
    if any(table[name].unique().str.contains(r"[a-z.]").any() for name in ("counted", "other")):
        # Case matters only where it is all that tells two alleles apart, as with D and d.
        alleles = pl.col("counted", "other")
        alike = pl.col("counted").str.to_uppercase() == pl.col("other").str.to_uppercase()
        table = table.with_columns(pl.when(alike).then(alleles).otherwise(alleles.str.to_uppercase()).replace(".", "0"))
    spelled = table.select(pl.col("chrom").unique()).with_columns(plain=normalise_chromosomes(pl.col("chrom")))
    return table.with_columns(
        pl.col("chrom").replace(spelled["chrom"], spelled["plain"]),
        cm=pl.col("cm") if "cm" in titles else pl.lit("0"),
    ).select(list(BIM))


def _lines(path: Path) -> tuple[list[str], pl.DataFrame]:
    """The names of the columns, if a header gives them, and each variant's `line` and its `number`."""
    try:
        with path.open("rb") as file:
            lines = pl.read_lines(file, row_index_name="number", row_index_offset=1)
    except (OSError, pl.exceptions.PolarsError) as error:
        raise InputError(f"{path}: cannot read the file ({error}). Restore the file that PLINK wrote.") from None
    line = pl.col("line")
    lines = lines.with_columns(line.str.strip_chars("\ufeff \t\r"))
    header = lines.filter(line.str.starts_with("#CHROM"))["line"].head(1)
    titles = [title for text in header for title in text[1:].split()]
    names = [PVAR.get(title, f"column {at}") for at, title in enumerate(titles)]
    lines = lines.filter((line != "") & ~line.str.starts_with("#"))
    if not len(lines) or (names and (not set(NEEDED) <= set(names) or len(set(names)) < len(names))):
        raise InputError(f"{path}: the file lists no variants with their alleles. Restore the file that PLINK wrote.")
    return names, lines
