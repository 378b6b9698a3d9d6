"""One runner: answers the supervisor's requests until it is killed."""

import contextlib
import gc
import importlib
import os
import socket
import sys
import warnings
from typing import NoReturn

import torch

from . import allocator, errors, protocol
from .candidate import Candidate
from .channel import Channel, answer
from .reference import Reference

# Each runner would otherwise import it for `cpp_extension`, which itself starts CUDA and must wait.
with contextlib.suppress(ImportError):
    importlib.import_module("setuptools.command.build_ext")


_OLDEST_PYTORCH = "2.9"


def versions() -> protocol.Greeting:
    if torch.__version__ < f"{_OLDEST_PYTORCH}.0a0":
        reason = f"it is version {torch.__version__}, and {_OLDEST_PYTORCH} or later is needed"
        return protocol.Greeting(missing=reason)
    return protocol.Greeting(
        sys.version.split()[0], str(torch.__version__), torch.version.cuda or ""
    )


def release_device() -> None:
    """Gives back the last case's memory. The context and the loaded libraries serve the next."""
    gc.collect()
    torch.cuda.synchronize()
    torch.cuda.empty_cache()
    allocator.detach()


def serve(spawn: protocol.Spawn, descriptor: int) -> NoReturn:
    if spawn.start_cuda:
        # A failure shows again, and is reported, when the device is needed.
        with contextlib.suppress(RuntimeError, AssertionError):
            torch.cuda.synchronize()
    channel = Channel(socket.socket(fileno=descriptor))
    role = Reference(channel) if spawn.role is protocol.Role.REFERENCE else Candidate(channel)
    warnings.simplefilter("ignore")
    torch.set_flush_denormal(True)  # They would make a CPU's time depend on the data.
    own_process = os.getpid()
    while True:
        request, role.descriptors = channel.receive()
        try:
            if isinstance(request, protocol.Close):
                role = Reference(channel)  # Lets go of the case's tensors.
                release_device()
            reply = answer(role, request)
        except BaseException as error:  # A submission may raise SystemExit.
            reply = errors.describe(error)
        if os.getpid() != own_process:
            os._exit(0)  # The submission forked, and its child has come back here.
        channel.send(reply)
