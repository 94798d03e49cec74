import sys

import pytest


@pytest.fixture(autouse=True)
def no_bytecode(monkeypatch):
    """A release's folder is only read."""
    monkeypatch.setattr(sys, "dont_write_bytecode", True)


@pytest.fixture
def release(shared, request):
    """The folder of the release that the test file is named after."""
    return shared / f"released-{request.path.stem.rpartition('_')[2]}"
