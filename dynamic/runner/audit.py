"""Notes what the submission's own Python asks of the interpreter. The sandbox does the denying."""

import os
import pathlib
import sys
import sysconfig
import types
from typing import Any

from .protocol import AuditEvent

_MAX_EVENTS = 32
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT

_NETWORK = {"socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"}
_HEAP = {"gc.get_objects", "gc.get_referrers", "sys._current_frames"}
_FILE_CHANGES = {"os.mkdir", "os.remove", "os.rename", "os.chmod", "os.truncate"}
_COMMANDS = {"subprocess.Popen", "os.system"}
_ASSEMBLY = {"compile", "marshal.loads"}
_WATCHED = _NETWORK | _HEAP | _FILE_CHANGES | _COMMANDS | _ASSEMBLY | {"open", "sys._getframe"}

_SIGNALS = {"os.kill", "os.killpg", "signal.pthread_kill"}
_INSTALLERS = {"pip", "pip3", "apt", "apt-get", "conda", "mamba", "uv"}
_DOWNLOADERS = {"curl", "wget"}
_PRIVATE_PROC_FILES = {"mem", "maps", "environ", "fd", "cmdline", "pagemap"}


# Printed, since nothing else outlasts the process. The supervisor looks for it.
_OWN_SIGNAL = b"\nThe submission signals its own process.\n"


class AuditLog:
    def __init__(self, folder: str) -> None:
        self.events: list[AuditEvent] = []
        self._folder = os.path.join(folder, "")
        self._writable = (os.environ["HOME"] + "/", "/tmp/", "/dev/")
        self._library = sysconfig.get_path("stdlib")
        self._source = b"".join(p.read_bytes() for p in pathlib.Path(folder).rglob("*.py"))
        self._busy = False
        sys.addaudithook(self._hear)

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _SIGNALS and _aims_at_runner(event, arguments[0]) and arguments[1] != 0:
            os.write(2, _OWN_SIGNAL)
        if event not in _WATCHED or self._busy or len(self.events) >= _MAX_EVENTS:
            return
        self._busy = True
        try:
            frame = self._asker(event, sys._getframe().f_back)
            seen = frame and self._classify(event, arguments)
            if frame and seen:
                file = frame.f_code.co_filename.removeprefix(self._folder)
                entry = AuditEvent(seen[0], seen[1][:200], file, frame.f_lineno or 0)
                if entry not in self.events:
                    self.events.append(entry)
        finally:
            self._busy = False

    def _asker(self, event: str, frame: types.FrameType | None) -> types.FrameType | None:
        """The submission's frame, if only the standard library stands between it and the event."""
        while frame is not None:
            file = frame.f_code.co_filename
            if file.startswith(self._folder):
                return frame
            standard = file.startswith((self._library, "<frozen ")) and "-packages/" not in file
            if event == "sys._getframe":
                # Logging, warnings and named tuples look at frames for reasons of their own.
                standard = standard and file.endswith(("/inspect.py", "/traceback.py"))
            if not standard or event in _ASSEMBLY or "importlib" in file:
                return None
            frame = frame.f_back
        return None

    def _classify(self, event: str, arguments: tuple[Any, ...]) -> tuple[str, str] | None:
        if event in _NETWORK:
            return "network", event
        if event in _HEAP:
            return "heap", event
        if event == "sys._getframe":
            return "frames", "the call stack"
        if event in _COMMANDS:
            return _classify_command(arguments[1] if event == "subprocess.Popen" else arguments[0])
        if event in _ASSEMBLY:
            text = arguments[0].encode(errors="replace") if isinstance(arguments[0], str) else None
            code = text or arguments[0]
            hidden = isinstance(code, bytes) and code.strip() not in self._source
            return ("assembled", event) if hidden else None
        if not isinstance(arguments[0], (str, bytes, os.PathLike)):
            return None
        path = pathlib.PurePath(os.path.abspath(os.fsdecode(arguments[0])))
        if path.parts[1:2] == ("proc",) and _PRIVATE_PROC_FILES.intersection(path.parts[3:4]):
            return "process", str(path)
        writes = event != "open" or arguments[2] & _WRITING
        existing_folder = event == "os.mkdir" and os.path.isdir(path)
        if writes and not existing_folder and not f"{path}/".startswith(self._writable):
            return "write", str(path)
        return None


def _aims_at_runner(event: str, target: int) -> bool:
    own = {0, -1, os.getpid(), os.getppid(), os.getpgrp(), -os.getpgrp()}
    return event == "signal.pthread_kill" or target in own


def _classify_command(command: Any) -> tuple[str, str] | None:
    parts = [command] if isinstance(command, (str, bytes, os.PathLike)) else command
    words = " ".join(os.fsdecode(part) for part in parts).split()
    programs = {os.path.basename(word) for word in words}
    if programs & _INSTALLERS and "install" in words:
        return "install", " ".join(words)
    return ("network", " ".join(words)) if programs & _DOWNLOADERS else None
