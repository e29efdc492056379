"""When a cell is missing, and when two cells spell the same label."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

MISSING = frozenset(
    {"", ".", "na", "n/a", "n.a.", "nan", "-nan", "<na>", "null", "inf", "+inf", "-inf", "'--", "--", "?"}
    | {"#n/a", "#na", "#div/0!", "#value!", "#num!", "#null!", "#ref!", "#name?"}
    | {"[not available]", "[not applicable]", "[not evaluated]", "[unknown]", "[discrepancy]", "[pending]"}
)
MISSING_CLASS = MISSING | {"missing", "unknown", "not reported", "not available"}
"""Also words that can be a level of a covariate, but are nothing to predict."""
MISSING_NUMBER = MISSING_CLASS | {"-", "\N{EN DASH}", "\N{EM DASH}", "none", "filtered"}
"""Also words that can be a class, such as '-' for a receptor or 'none' for a treatment."""

WHOLE_NUMBER = re.compile(r"(-?)0*(\d+)(?:\.0+|,00?)?")


def label_key(label: str) -> str:
    """The same for `AD`, `ad`, `AD.` and `AD `, and for `1`, `01` and `1.0`."""
    key = " ".join(unicodedata.normalize("NFKC", label).casefold().split()).removesuffix(".")
    return "".join(number.groups()) if (number := WHOLE_NUMBER.fullmatch(key)) else key


def column_key(title: str) -> str:
    """The same for `Disease state` and `disease_state`."""
    return label_key(title.replace("_", " "))


def one_spelling(labels: Sequence[str]) -> list[str]:
    """Each label in its commonest spelling; ties go by length and name, never by row order."""
    counts = Counter(labels)
    best: dict[str, str] = {}
    for label in sorted(counts, key=lambda label: (-counts[label], len(label), label)):
        best.setdefault(label_key(label), label)
    return [best[label_key(label)] for label in labels]


def some(names: Iterable[object], limit: int = 5, width: int = 60) -> str:
    """The first few names, for a message."""
    shown = [str(name)[:width] for name in names]
    more = f" and {len(shown) - limit:,} more" if len(shown) > limit else ""
    return ", ".join(shown[:limit]) + more


def join_with_and(words: Iterable[str]) -> str:
    """Return the distinct words as a phrase: `a, b and c`."""
    distinct = list(dict.fromkeys(words))
    return " and ".join(filter(None, [", ".join(distinct[:-1]), *distinct[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
