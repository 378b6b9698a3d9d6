import importlib
import subprocess
import sys

import pytest
from deployment import CLOCK_PROOF, REAL, ROOT, Deployment


@pytest.fixture(scope="session")
def install():
    def pip_install(requirement, target):
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--no-deps"]
        subprocess.run([*pip, "--no-build-isolation", "--target", target, requirement], check=True)

    return pip_install


@pytest.fixture(scope="session")
def site(install, tmp_path_factory):
    target = tmp_path_factory.mktemp("site")
    install(ROOT / "clients/python", target)
    return target


@pytest.fixture(scope="session")
def scrutineer(site):
    """The package as pip installs it."""
    sys.path[:0] = [str(site), str(ROOT / "clients/python/examples")]
    return importlib.import_module("scrutineer")


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("server"), REAL) as deployment:
        yield deployment.serve("--rules", CLOCK_PROOF)


@pytest.fixture
def here(tmp_path):
    with Deployment(tmp_path, REAL) as deployment:
        yield deployment


@pytest.fixture
def client(scrutineer, server):
    with scrutineer.Client(server.address) as client:
        yield client
