"""A program that was written against a release keeps working."""

from pathlib import Path

import pytest
from support.surface import NEEDS, promises

RELEASES = sorted((Path(__file__).parent / "stored").iterdir())


@pytest.fixture(scope="module")
def today():
    return promises(RELEASES[-1])


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def released(request):
    return set((request.param / "surface.txt").read_text("utf-8").splitlines())


def test_no_name_argument_flag_option_or_route_is_gone(released, today):
    assert sorted(line for line in released - today if NEEDS not in line) == []


def test_nothing_released_needs_a_new_argument(released, today):
    needs = [line for line in today - released if NEEDS in line]
    assert sorted(line for line in needs if line.partition(NEEDS)[0] in released) == []
