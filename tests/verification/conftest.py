import pytest


@pytest.fixture(autouse=True)
def indexes(tmp_path, monkeypatch):
    """The cache's folder of indexes. Each test has its own, and runs beside it."""
    monkeypatch.setenv("CMRC_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "cache" / "indexes"
