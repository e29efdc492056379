import os

import pytest

from omicast.workflow.fingerprints import MAX_FULL_DIGEST_BYTES, compute_fingerprint

LARGE = 3 * MAX_FULL_DIGEST_BYTES


@pytest.mark.parametrize(
    ("size", "changed_offset", "mtime_seconds", "expected_match"),
    [
        (1000, None, 100, True),
        (1000, 500, 100, False),
        (1000, 500, 200, False),
        (LARGE, None, 200, True),
        (LARGE, 100_000, 100, False),
        (LARGE, LARGE - 1, 200, False),
    ],
)
def test_a_replacement_of_the_same_size_is_detected(tmp_path, size, changed_offset, mtime_seconds, expected_match):
    path = tmp_path / "input"
    content = bytearray(size)
    path.write_bytes(content)
    os.utime(path, (200, 200))
    # Two writes within one tick of the file system's clock would share a ctime.
    previous = compute_fingerprint(path)._replace(ctime_ns=0)
    if changed_offset is not None:
        content[changed_offset] = 1
    path.write_bytes(content)
    os.utime(path, (mtime_seconds, mtime_seconds))
    assert compute_fingerprint(path, previous).matches(previous) == expected_match


def test_a_file_with_unchanged_metadata_is_not_read(tmp_path):
    path = tmp_path / "input"
    path.write_text("content")
    previous = compute_fingerprint(path)._replace(digest="cached")
    assert compute_fingerprint(path, previous).digest == "cached"
