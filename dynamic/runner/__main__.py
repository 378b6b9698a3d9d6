"""Imports PyTorch once, then forks one single-use runner for each request of the supervisor."""

import ctypes
import gc
import importlib
import os
import select
import signal
import socket
import subprocess

from .channel import Channel, Message

CONTROL_DESCRIPTOR = 3
PR_SET_CHILD_SUBREAPER = 36
BUILD_FOLDER = "builds"
MAX_JOURNAL_CHARACTERS = 16_000
ENDING_SECONDS = 10


def archive(mode: str, descriptor: int) -> Message:
    """Packs or unpacks the build folder. POSIX format keeps the nanoseconds that ninja compares."""
    os.makedirs(BUILD_FOLDER, exist_ok=True)
    if mode == "--create" and not os.listdir(BUILD_FOLDER):
        return {"ok": False}
    command = ["tar", mode, "--format=posix", "--no-same-owner", "--file=-", BUILD_FOLDER]
    done = subprocess.run(command, stdin=descriptor, stdout=descriptor, check=False)
    return {"ok": done.returncode == 0}


def journal() -> Message:
    """The compilers' notes. A submission may have put anything there, such as a pipe."""
    path = os.path.join(BUILD_FOLDER, "journal")
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return {}
    with open(path, errors="replace") as file:
        return {"text": file.read(MAX_JOURNAL_CHARACTERS)}


def await_end(child: int) -> Message:
    """A process closes its descriptors a little before it ends. It is left for `reap`."""
    ended = os.pidfd_open(child)
    try:
        return {"ended": bool(select.select([ended], [], [], ENDING_SECONDS)[0])}
    finally:
        os.close(ended)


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
        control.send({"missing": str(error)})
        return
    gc.freeze()  # Collections in a child then neither scan nor copy PyTorch's objects.
    control.send(serving.versions())

    while True:
        request, descriptors = control.receive()
        reply: Message = {}
        if request["op"] == "spawn":
            child = os.fork()
            if child == 0:
                control.close()
                serving.serve(request["role"], descriptors[0], request["start_cuda"])
            reply = {"pid": child}
        elif request["op"] == "await_end":
            reply = await_end(request["pid"])
        elif request["op"] == "reap":
            reply = {"status": os.waitstatus_to_exitcode(os.waitpid(request["pid"], 0)[1])}
        elif request["op"] == "journal":
            reply = journal()
        else:
            reply = archive("--create" if request["op"] == "pack" else "--extract", descriptors[0])
        for descriptor in descriptors:
            os.close(descriptor)
        control.send(reply)


main()
