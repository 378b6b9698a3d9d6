import importlib
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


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


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Server:
    def __init__(self, folder):
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.store = folder / "reviews.db"
        self.start()

    def start(self):
        serve = [ROOT / "build/bin/scrutineer", "serve", "--listen", self.address]
        self.process = subprocess.Popen([*serve, "--http", "off", "--db", self.store])
        while self.process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return
            time.sleep(0.1)
        pytest.fail("the server did not start")

    def kill(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("server"))
    yield server
    server.kill()


@pytest.fixture
def client(scrutineer, server):
    with scrutineer.Client(server.address) as client:
        yield client
