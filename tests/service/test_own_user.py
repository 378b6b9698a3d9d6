"""A server without tokens is its own user's alone."""

import getpass
import os
import socket
import subprocess
import urllib.request

import pytest
from deployment import Api

from scripts import SUSPECT, refusal, request

# Passes one connection on to the server, as another user would make it.
RELAY = """
import select, socket, sys
near = socket.socket(fileno=0).accept()[0]
far = socket.create_connection((sys.argv[1], int(sys.argv[2])))
while True:
    for end in select.select([near, far], [], [])[0]:
        (far if end is near else near).sendall(end.recv(1 << 16) or sys.exit())
"""


@pytest.fixture
def as_stranger():
    """Gives an address whose first connection reaches the server from another user's process."""
    if os.geteuid() != 0:
        pytest.skip("only root can start a process as another user")
    relays = []

    def relay(address):
        nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
        with socket.create_server(("127.0.0.1", 0)) as listener:
            command = [*nobody, "/usr/bin/python3", "-c", RELAY, *address.split(":")]
            relays.append(subprocess.Popen(command, stdin=listener, cwd="/"))
            return f"127.0.0.1:{listener.getsockname()[1]}"

    yield relay
    for process in relays:
        process.kill()
        process.wait()


def test_another_user_can_neither_read_nor_decide(here, as_stranger):
    server = here.serve()
    review = server.api.RunReview(**request(SUSPECT))["id"]
    stranger = Api(as_stranger(server.address))
    for error in [
        refusal(stranger.GetSubmission, id=review),
        refusal(stranger.ResolveReview, id=review, decision="DECISION_ACCEPT", reason="mine"),
        refusal(stranger.LeaseJob, worker="mine"),
    ]:
        assert error.startswith("UNAUTHENTICATED") and "--tokens" in error
    assert stranger.Check() == {"status": "SERVING"}

    web = server.web.removeprefix("http://").rstrip("/")
    with pytest.raises(urllib.error.HTTPError, match="401"):
        urllib.request.urlopen(f"http://{as_stranger(web)}/reviews/{review}/files/0")
    assert urllib.request.urlopen(f"http://{as_stranger(web)}/healthz").status == 200


@pytest.mark.parametrize("host", ["127.0.0.1", "127.0.0.2", "localhost", "[::1]"])
def test_its_own_user_needs_no_set_up_and_cannot_take_another_name(here, host):
    if host == "[::1]" and not os.path.exists("/proc/net/if_inet6"):
        pytest.skip("this host has no IPv6")
    api = here.serve(listen=f"{host}:0").api
    api.metadata = [("scrutineer-user-bin", b"the chair")]
    review = api.RunReview(**request(SUSPECT))
    decided = api.ResolveReview(id=review["id"], decision="DECISION_ACCEPT", reason="fine")
    assert decided["author"] == decided["resolutions"][0]["reviewer"] == getpass.getuser()
