import numpy as np
import pytest

from omicast.cohort.technical_columns import is_ancestry_column, is_technical_column, parse_ordered_values

LABELS = np.array(["x", "y", "x", ""])


@pytest.mark.parametrize(
    "header",
    [
        *("batch", "SeqBatch", "batch_2", "PlateID", "plate.no", "Site", "collection_site", "tissue_source_site"),
        *("Centre", "run_date", "RunOrder", "injection order", "Sentrix_ID", "flow cell", "lab", "scanner", "RIN"),
        *("treatment_center", "RIN_score", "experiment", "BioProject", "recruitment_year", "post_mortem_interval"),
    ],
)
def test_technical_header_is_recognized(header):
    assert is_technical_column(header, LABELS)


@pytest.mark.parametrize(
    "header",
    [
        *("stage", "grade", "platelets", "tumor_site", "Primary Site", "site_of_onset", "date_of_death"),
        *("birth date", "last_follow_up_date", "label", "candidate", "urine", "well_differentiated", "tissue"),
        *("study_group", "days_in_hospital", "lab_crp", "time_on_study", "tissue_site", "germinal_center", "DOD"),
    ],
)
def test_biological_header_is_not_technical(header):
    assert not is_technical_column(header, LABELS)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["plate_1", "Plate_2"], True),
        (["RunA", "RunB", ""], True),
        (["2021-03-04", "2021-05-06"], True),
        (["4/3/21", "25/3/21"], True),
        (["runner", "walker"], False),
        (["I", "II"], False),
        (["1.5", "2.25"], False),
    ],
)
def test_labels_identify_a_technical_column_under_any_header(labels, expected):
    assert is_technical_column("X7", np.array(labels)) == expected


def test_ancestry_header_is_recognized():
    headers = ["Ethnicity", "self_reported_race", "trace", "super_pop"]
    assert [is_ancestry_column(header, LABELS) for header in headers] == [True, True, False, True]
    assert not is_ancestry_column("population", np.array(["patients", "healthy"]))


@pytest.mark.parametrize(
    "labels",
    [
        ["2021-03-04", "2021-03-25", ""],
        ["04/03/2021", "25/03/2021", ""],
        ["3/4/2021", "3/25/2021", ""],
        ["2021-03-04", "2021-03-25", "9999-12-31"],
        ["Feb-21", "22 Feb 2021", ""],
    ],
)
def test_dates_are_parsed_as_days(labels):
    days = parse_ordered_values(np.array(labels))
    np.testing.assert_array_equal(days - days[0], [0, 21, np.nan])


def test_stray_word_among_numbers_is_missing():
    values = parse_ordered_values(np.array([*"123456", "<2", "failed"]))
    np.testing.assert_array_equal(values, [1, 2, 3, 4, 5, 6, 2, np.nan])


def test_patient_identifier_is_not_technical():
    assert not is_technical_column("study_id", np.arange(20).astype(str))
    assert is_technical_column("run_order", np.arange(20).astype(str))
