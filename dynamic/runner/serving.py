"""The life of one runner: answers the supervisor's requests until it is killed."""

import os
import socket
import sys
import warnings
from typing import NoReturn

import torch

from . import errors
from .candidate import Candidate
from .channel import Channel, Message
from .reference import Reference


def versions() -> Message:
    return {
        "python": sys.version.split()[0],
        "torch": str(torch.__version__),
        "cuda": torch.version.cuda or "",
    }


def serve(role_name: str, descriptor: int) -> NoReturn:
    channel = Channel(socket.socket(fileno=descriptor))
    role = Reference(channel) if role_name == "reference" else Candidate(channel)
    warnings.simplefilter("ignore")
    torch.set_flush_denormal(True)  # They would make a CPU's time depend on the data.
    own_process = os.getpid()
    while True:
        request, role.descriptors = channel.receive()
        try:
            reply = getattr(role, request["op"])(request)
        except BaseException as error:  # A submission may raise SystemExit.
            reply = {"error": errors.describe(error)}
        if os.getpid() != own_process:
            os._exit(0)  # The submission forked, and its child has come back here.
        channel.send(reply)
