"""Small annotated VCFs for the tests."""

CSQ = "Allele|Consequence|IMPACT|SYMBOL|Feature|CANONICAL|gnomAD_AF"
MISSENSE, STOP = "missense_variant|MODERATE|G|t|YES|", "stop_gained|HIGH|G|t|YES|"


def vcf(records, fields=CSQ, tag="CSQ", samples="a b", more=()):
    """Each record is 'POS REF ALT INFO GT GT...', with the FILTER first if it fails."""
    described = f"Functional annotations: '{fields}' " if tag == "ANN" else f"Consequences. Format: {fields}"
    lines = ["##fileformat=VCFv4.2", "##contig=<ID=1>", '##FORMAT=<ID=GT,Number=1,Type=String,Description="">']
    lines += [f'##INFO=<ID={tag},Number=.,Type=String,Description="{described}">'] * bool(tag)
    lines += [f'##INFO=<ID={name},Number=A,Type=Float,Description="">' for name in more]
    lines.append("\t".join(["#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT".replace(" ", "\t"), *samples.split()]))
    for record in records:
        words = record.split()
        passing = "PASS" if words[0].isdigit() else words.pop(0)
        position, ref, alt, info, *calls = words
        info = info if "=" in info.partition("|")[0] else f"{tag}={info}"
        shape = "GT:DP" if ":" in calls[0] else "GT"
        lines.append("\t".join(["1", position, ".", ref, alt, ".", passing, info, shape, *calls]))
    return "\n".join(lines) + "\n"
