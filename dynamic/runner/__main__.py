"""Imports PyTorch once, then forks one single-use runner for each request of the supervisor."""

import ctypes
import gc
import importlib
import os
import select
import signal
import socket
import subprocess
from typing import Any

from . import protocol
from .channel import Channel, answer

CONTROL_DESCRIPTOR = 3
PR_SET_CHILD_SUBREAPER = 36
BUILD_FOLDER = "builds"
MAX_JOURNAL_CHARACTERS = 16_000
ENDING_SECONDS = 10


class ForkServer:
    def __init__(self, control: Channel, serving: Any) -> None:
        self.descriptors: list[int] = []
        self._control = control
        self._serving = serving

    def spawn(self, request: protocol.Spawn) -> protocol.Spawned:
        child = os.fork()
        if child == 0:
            self._control.close()
            self._serving.serve(request, self.descriptors[0])
        return protocol.Spawned(child)

    def await_end(self, request: protocol.AwaitEnd) -> protocol.Answer:
        """A process closes its descriptors a little before it ends. It is left for `reap`."""
        ended = os.pidfd_open(request.pid)
        try:
            return protocol.Answer(bool(select.select([ended], [], [], ENDING_SECONDS)[0]))
        finally:
            os.close(ended)

    def reap(self, request: protocol.Reap) -> protocol.Reaped:
        return protocol.Reaped(os.waitstatus_to_exitcode(os.waitpid(request.pid, 0)[1]))

    def read_journal(self, request: protocol.ReadJournal) -> protocol.Text:
        """The compilers' notes. A submission may have put anything there, such as a pipe."""
        path = os.path.join(BUILD_FOLDER, "journal")
        if not os.path.isfile(path) or not os.access(path, os.R_OK):
            return protocol.Text("")
        with open(path, errors="replace") as file:
            return protocol.Text(file.read(MAX_JOURNAL_CHARACTERS))

    def transfer_builds(self, request: protocol.TransferBuilds) -> protocol.Answer:
        """The POSIX format keeps the nanoseconds that ninja compares."""
        os.makedirs(BUILD_FOLDER, exist_ok=True)
        if request.pack and not os.listdir(BUILD_FOLDER):
            return protocol.Answer(False)
        mode = "--create" if request.pack else "--extract"
        command = ["tar", mode, "--format=posix", "--no-same-owner", "--file=-", BUILD_FOLDER]
        file = self.descriptors[0]
        done = subprocess.run(command, stdin=file, stdout=file, check=False)
        return protocol.Answer(done.returncode == 0)


def main() -> None:
    # Like any other signal from outside, and not as an exception of the submission's.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    control = Channel(socket.socket(fileno=CONTROL_DESCRIPTOR))
    # Orphans stay below this process, where the supervisor looks for them.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    os.environ["TORCH_EXTENSIONS_DIR"] = os.path.abspath(BUILD_FOLDER)
    # The allocator replaces symbols of PyTorch, so it has to be loaded first.
    importlib.import_module(".allocator", __package__)
    try:
        serving = importlib.import_module(".serving", __package__)
    except ImportError as error:
        control.send(protocol.Greeting(missing=str(error)))
        return
    gc.freeze()  # Collections in a child then neither scan nor copy PyTorch's objects.
    control.send(serving.versions())

    server = ForkServer(control, serving)
    while True:
        request, server.descriptors = control.receive()
        reply = answer(server, request)
        for descriptor in server.descriptors:
            os.close(descriptor)
        control.send(reply)


main()
