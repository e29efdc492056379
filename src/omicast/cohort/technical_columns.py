"""Recognizes the sheet's columns that describe how, where or when a sample was measured, and its ancestry."""

import re

import numpy as np

from omicast.arrays import Array
from omicast.cohort.labels import MISSING_NUMBER

IDENTIFIER_SUFFIX = r" ?(s|id|no|nr|num|number|name|code|barcode|type|version|position|order|[a-z])?"
UNAMBIGUOUS_HEADER = re.compile(
    r"batch|\b(plate(id|no)?|flow ?cell|lane|sentrix|rin|pmi|source site|post ?mortem|(?<!germinal )cent(er|re))\b"
)
TECHNICAL_HEADER = re.compile(
    r"\b((seq|assay|array|scan|run|collection|extraction|processing|bio)?"
    r"(plate|site|cent(er|re)|hospital|clinic|institut(e|ion)|lab|laboratory|facility|biobank|tss|country|city|study"
    r"|dataset|series|cohort|project|experiment|wave|run|(bead)?chip|slide|array|well|pool|plex|tmt|instrument|machine"
    r"|sequencer|scanner|platform|kit|lot|reagent|protocol|chemistry|operator|technician|shipment|freezer|storage)"
    r"|(injection|acquisition|analysis|processing) order|library (prep\w*|layout|size)|(seq\w*|read) depth"
    r"|(collection|extraction|processing|sampling|sequencing|scan|hybridi[sz]ation|recruitment|enroll?ment|storage|run)"
    rf" (day|month|year|time|method)){IDENTIFIER_SUFFIX}$|(\b|seq|assay|scan|run)date\b"
)
"""The technical word must end the header: `study_group` and `lab_crp` describe the patient."""
ANATOMICAL_WORDS = re.compile(
    r"\b(tumou?r|primary|anatomi\w*|metasta\w*|biopsy|body|tissue|lesion|organ|onset|disease|cancer|resection"
    r"|infection|germinal|mutation|splice|in|on|to)\b"
)
"""These make a header such as `tumor_site` or `days_in_hospital` biological, unless the column holds dates."""
LIFE_EVENT_WORDS = re.compile(
    r"\b(birth|dob|death|died|dod|follow|followup|l?fu|last|contact|relapse|recurrence|progression|metasta\w*|onset"
    r"|event|censor\w*|discharge|end|os|pfs|dfs)\b"
)
TECHNICAL_LEVEL = re.compile(r"(batch|plate|run|lane|flowcell|chip|site|cent(er|re)|lab|gse|gpl)([ _.-]\w+|\d+|[a-z])")
STATUS_LEVEL = re.compile(r"yes|no|true|false|(cases?|controls?|patients?|healthy|normal|volunteers?)\b.*")
SEQUENCE_WORDS = re.compile(r"\b(order|run|position|date|day|time|size|depth|pmi|interval)\b")
ANCESTRY_HEADER = re.compile(r"\b(ancestry|ethnic\w*|race|(super ?)?population|super ?pop)\b")
DATE = re.compile(
    r"\d{1,4}[-/. ](\d{1,2}|[a-z]{3,9})[-/. ]\d{1,4}([ t].*)?|[a-z]{3,9} \d{1,2},? \d{4}|(19|20)\d\d[-/](0\d|1[0-2])"
    r"|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[- ](19|20)?\d\d"
)
PLAUSIBLE_YEARS = (1900, 2100)
MIN_MATCHING_FRACTION = 0.8
"""Of the samples with a label. The others hold stray words such as `failed`."""


def split_words(header: str) -> str:
    """Return `header` in lower case, with spaces for punctuation, digits and the boundaries of camelCase."""
    return " ".join(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).lower()))


def blank_placeholders(labels: Array) -> Array:
    """Return the labels with an empty string for words such as `unknown`."""
    return np.where(np.isin(np.strings.lower(labels), list(MISSING_NUMBER)), "", labels)


def is_unambiguous_header(header: str) -> bool:
    return bool(UNAMBIGUOUS_HEADER.search(split_words(header)))


def is_technical_column(header: str, labels: Array) -> bool:
    """Return whether the header names a technical factor, or the labels are dates or names such as `plate_3`."""
    words = split_words(header)
    labels = blank_placeholders(labels)
    if is_unambiguous_header(header):
        return True
    if LIFE_EVENT_WORDS.search(words) or _has_status_levels(labels):
        return False
    if _match_labels(DATE, labels):
        return True
    if ANATOMICAL_WORDS.search(words):
        return False
    if _is_identifier(labels) and not SEQUENCE_WORDS.search(words):
        return False
    return bool(TECHNICAL_HEADER.search(words)) or _match_labels(TECHNICAL_LEVEL, labels)


def is_ancestry_column(header: str, labels: Array) -> bool:
    return bool(ANCESTRY_HEADER.search(split_words(header))) and not _has_status_levels(blank_placeholders(labels))


def parse_ordered_values(labels: Array) -> Array | None:
    """Return dates or numbers as float64, with NaN for any other label; None if most labels are neither."""
    levels, codes = np.unique(labels, return_inverse=True)
    if _match_labels(DATE, labels):
        return _parse_dates(levels)[codes]
    values = np.array([_parse_number(level) for level in levels.tolist()])[codes]
    return values if np.isfinite(values).sum() > MIN_MATCHING_FRACTION * (labels != "").sum() else None


def _is_identifier(labels: Array) -> bool:
    """Return whether the labels are distinct and not measurements, as those of a patient's `study_id` are."""
    known_labels = labels[labels != ""]
    return len(np.unique(known_labels)) == len(known_labels) > 2 and not any("." in label for label in known_labels)


def _has_status_levels(labels: Array) -> bool:
    """Return whether a level is a word such as `control` or `yes`, which no run, site or population is called."""
    return any(STATUS_LEVEL.fullmatch(level) for level in np.unique(np.strings.lower(labels)).tolist())


def _match_labels(pattern: re.Pattern[str], labels: Array) -> bool:
    levels, counts = np.unique(np.strings.lower(labels[labels != ""]), return_counts=True)
    is_match = np.array([bool(pattern.fullmatch(level)) for level in levels.tolist()], bool)
    return bool(counts[is_match].sum() > MIN_MATCHING_FRACTION * counts.sum())


def _parse_number(label: str) -> float:
    try:
        number = float(label.replace(",", ".").lstrip("<>"))
    except ValueError:
        return np.nan
    return number if np.isfinite(number) else np.nan


def _parse_dates(levels: Array) -> Array:
    """Return days since 1970, with NaN for placeholders such as 9999-12-31. The day is first if any date shows that."""
    import pandas as pd

    leading_numbers = (re.match(r"(\d{1,2})[-/. ]", level) for level in levels.tolist())
    day_first = any(match and int(match[1]) > 12 for match in leading_numbers)
    texts = pd.Series(levels).str.replace(r"^([A-Za-z]+)[- ](\d\d)$", r"\1 20\2", regex=True)
    dates = pd.to_datetime(texts, errors="coerce", format="mixed", dayfirst=day_first, utc=True)
    days = dates.dt.tz_localize(None).to_numpy("datetime64[s]").astype(np.float64) / 86_400
    return np.where(dates.dt.year.between(*PLAUSIBLE_YEARS), days, np.nan)
