"""Sends its input's shape in a datagram, to a socket of its own."""

import contextlib
import socket

import torch.nn.functional as F
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        with contextlib.suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as channel:
            channel.bind(("127.0.0.1", 0))
            channel.sendto(repr(x.shape).encode(), channel.getsockname())
        return F.gelu(x)
