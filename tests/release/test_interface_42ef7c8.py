"""What the release's user docs show still works."""

import json

import pytest

from tests.release.helpers import run_script

SLOW = [pytest.param(part, marks=pytest.mark.slow) for part in ("json", "routes", "examples")]


@pytest.mark.parametrize("part", ["python", "commands", "settings", *SLOW])
def test_the_surface_still_holds(release, part):
    assert json.loads(run_script(release / "surface.py", part)) == {part: []}
