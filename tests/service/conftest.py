import pytest
from deployment import Deployment


@pytest.fixture
def here(tmp_path):
    with Deployment(tmp_path) as deployment:
        yield deployment


@pytest.fixture
def gate(tmp_path):
    """A file whose creation ends a waiting run."""
    return tmp_path / "go"
