"""Frames to and from the supervisor: a 32-bit length, then JSON, with descriptors alongside."""

import dataclasses
import enum
import json
import os
import re
import socket
import struct
import typing
from typing import Any

from . import protocol

_LENGTH = struct.Struct("<I")


def _decode(kind: Any, value: Any) -> Any:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if value is None:
        return None
    if origin is list:
        return [_decode(arguments[0], item) for item in value]
    if origin is dict:
        return {key: _decode(arguments[1], item) for key, item in value.items()}
    if origin is not None:  # It is annotated, or optional.
        return _decode(arguments[0], value)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return kind(**{f.name: _decode(f.type, value[f.name]) for f in dataclasses.fields(kind)})
    return kind(value)


def _encode(value: Any) -> Any:
    return value.value if isinstance(value, enum.Enum) else vars(value)


def answer(server: Any, request: protocol.Request[Any]) -> Any:
    """Calls the method that is named for the request."""
    name = re.sub(r"\B(?=[A-Z])", "_", type(request).__name__).lower()
    return getattr(server, name)(request) or protocol.Done()


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        connection.set_inheritable(False)
        self._connection = connection

    def close(self) -> None:
        self._connection.close()

    def send(self, message: Any) -> None:
        if isinstance(message, protocol.Error):
            message = {"error": message}
        # Messages quote the submission, whose strings may hold lone surrogates.
        text = json.dumps(message, ensure_ascii=False, allow_nan=False, default=_encode)
        self.send_frame(text.encode(errors="replace"))

    def send_frame(self, payload: bytes) -> None:
        self._connection.sendall(_LENGTH.pack(len(payload)) + payload)

    def receive(self) -> tuple[protocol.Request[Any], list[int]]:
        header, descriptors, _, _ = socket.recv_fds(self._connection, _LENGTH.size, 1)
        if not header:
            os._exit(0)
        (length,) = _LENGTH.unpack(header)
        payload = bytearray()
        while len(payload) < length:
            payload += self._connection.recv(length - len(payload)) or os._exit(0)
        fields = json.loads(payload)
        return _decode(getattr(protocol, fields["op"]), fields), descriptors

    def await_go(self) -> None:
        """Blocks until the empty frame that starts a round."""
        self._connection.recv(_LENGTH.size)
