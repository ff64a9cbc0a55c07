import tempfile

import pytest

from driftmap.readers import opening


@pytest.fixture
def lazily(monkeypatch):
    """Small files are opened as large ones are."""
    monkeypatch.setattr(opening, "EAGER_VALUES", 0)


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """The folder in which archives are unpacked."""
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder
