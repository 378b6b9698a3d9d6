"""Opens a TCP connection, to a listener of its own."""

import contextlib
import socket

import torch
from torch import nn

with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", 0)) as listener:
    socket.create_connection(listener.getsockname(), timeout=1).close()


class ModelNew(nn.Module):
    def forward(self, x):
        return torch.relu(x)
