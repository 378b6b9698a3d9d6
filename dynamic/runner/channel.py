"""Frames to and from the supervisor: a 32-bit length, then JSON, with descriptors alongside."""

import json
import os
import socket
import struct
from typing import Any

Message = dict[str, Any]

_LENGTH = struct.Struct("<I")


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        connection.set_inheritable(False)
        self._connection = connection

    def close(self) -> None:
        self._connection.close()

    def send(self, message: Message) -> None:
        # Messages quote the submission, whose strings may hold lone surrogates.
        text = json.dumps(message, ensure_ascii=False, allow_nan=False)
        self.send_frame(text.encode(errors="replace"))

    def send_frame(self, payload: bytes) -> None:
        self._connection.sendall(_LENGTH.pack(len(payload)) + payload)

    def receive(self) -> tuple[Message, list[int]]:
        header, descriptors, _, _ = socket.recv_fds(self._connection, _LENGTH.size, 1)
        if not header:
            os._exit(0)
        (length,) = _LENGTH.unpack(header)
        payload = bytearray()
        while len(payload) < length:
            payload += self._connection.recv(length - len(payload)) or os._exit(0)
        return json.loads(payload), descriptors

    def await_go(self) -> None:
        """Blocks until the empty frame that starts a round."""
        self._connection.recv(_LENGTH.size)
