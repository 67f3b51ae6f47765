"""`match_file` answers yes or no, while `check_file` keeps its third answer."""

import pytest
from pathspec import GitIgnoreSpec, PathSpec

PATTERNS = ["*.log", "!keep.log", "# a comment"]


@pytest.fixture(params=[PathSpec, GitIgnoreSpec])
def spec_of(request):
    return lambda lines: request.param.from_lines("gitwildmatch", lines)


def test_a_file_that_no_pattern_matches_gives_false(spec_of):
    assert spec_of(PATTERNS).match_file("main.py") is False


def test_an_empty_spec_gives_false(spec_of):
    assert spec_of([]).match_file("main.py") is False


def test_a_matched_file_gives_true_and_a_negated_one_false(spec_of):
    spec = spec_of(PATTERNS)
    assert spec.match_file("debug.log") is True
    assert spec.match_file("keep.log") is False


def test_check_file_still_tells_no_match_from_a_negated_match(spec_of):
    spec = spec_of(PATTERNS)
    assert spec.check_file("main.py").include is None
    assert spec.check_file("keep.log").include is False
