"""Fixtures for the tests of the Python module."""

import pytest


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, build, monkeypatch):
    """Each test works in its folder, and the Pythons that it starts find the module."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(build / "python"))


@pytest.fixture
def tool(lmprep):
    """Here, `lmprep` is the module."""
    return lmprep
