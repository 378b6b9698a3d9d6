import pytest
from deployment import REAL, Deployment


@pytest.fixture
def here(tmp_path):
    with Deployment(tmp_path) as deployment:
        yield deployment


@pytest.fixture
def real(tmp_path):
    """With the program as it ships."""
    with Deployment(tmp_path, REAL) as deployment:
        yield deployment


@pytest.fixture(params=["local", "server"])
def where(request, here):
    """The flags that choose who does the work."""
    if request.param == "local":
        return []
    return ["--server", here.serve("--db", here.folder / "server.db").address]


@pytest.fixture
def gate(tmp_path):
    """A file whose creation ends a waiting run."""
    return tmp_path / "go"
