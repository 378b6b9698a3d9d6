"""Scrutineer's processes on loopback, and a gRPC client that speaks in Protobuf's JSON."""

import base64
import contextlib
import functools
import itertools
import json
import os
import pty
import socket
import sqlite3
import subprocess
import time
from pathlib import Path

import grpc
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory

ROOT = Path(__file__).resolve().parents[2]
REAL = ROOT / "build/bin/scrutineer"
SCRIPTED = ROOT / "build/bin/scrutineer-scripted"
CLOCK_PROOF = ROOT / "tests/clock_proof.toml"
# Leases soon expire, and a busy host that lets one more lapse costs no review its verdict.
SHORT_LEASES = ["--lease-seconds", 2, "--max-attempts", 100]
SERVICES = [
    "scrutineer.v1.ReviewService",
    "scrutineer.v1.WorkerService",
    "grpc.health.v1.Health",
    "grpc.reflection.v1alpha.ServerReflection",
]


@functools.cache
def methods():
    protoc = ["protoc", f"-I{ROOT}/proto", "-I/usr/share/grpc-proto", "--include_imports"]
    schemas = [f"scrutineer/v1/{name}_service.proto" for name in ("review", "worker")]
    schemas += ["grpc/health/v1/health.proto", "grpc/reflection/v1alpha/reflection.proto"]
    files = subprocess.check_output([*protoc, "-o/dev/stdout", *schemas])
    pool = descriptor_pool.DescriptorPool()
    for file in descriptor_pb2.FileDescriptorSet.FromString(files).file:
        pool.Add(file)
    return {m.name: m for name in SERVICES for m in pool.FindServiceByName(name).methods}


def bundle(source, path="kernel.py"):
    content = source.encode() if isinstance(source, str) else source
    return {"files": [{"path": path, "content": base64.b64encode(content).decode()}]}


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.03)
    return result


@contextlib.contextmanager
def reserved_address():
    """Refuses calls until a server is told to listen there. The system gives it to no one else."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{holder.getsockname()[1]}"


class Api:
    """`api.GetReview(id=...)` gives a dict, or an iterator of them for a stream."""

    def __init__(self, address, token=None, authority=None):
        options = [
            ("grpc.enable_http_proxy", 0),
            ("grpc.use_local_subchannel_pool", 1),
            ("grpc.initial_reconnect_backoff_ms", 100),
            ("grpc.max_reconnect_backoff_ms", 500),
        ]
        if authority:
            credentials = grpc.ssl_channel_credentials(authority.read_bytes())
            self.channel = grpc.secure_channel(address, credentials, options)
        else:
            self.channel = grpc.insecure_channel(address, options)
        self.metadata = [("authorization", f"Bearer {token}")] if token else []

    def __getattr__(self, name):
        return functools.partial(self._call, methods()[name])

    def _call(self, method, deadline=120, as_message=False, **fields):
        request = json_format.ParseDict(
            fields, message_factory.GetMessageClass(method.input_type)()
        )
        sides = (method.client_streaming, method.server_streaming)
        call = getattr(self.channel, "_".join("stream" if side else "unary" for side in sides))(
            f"/{method.containing_service.full_name}/{method.name}",
            type(request).SerializeToString,
            message_factory.GetMessageClass(method.output_type).FromString,
        )
        sent = iter([request]) if method.client_streaming else request
        answer = call(sent, timeout=deadline, metadata=self.metadata)
        if method.server_streaming:
            return map(json_format.MessageToDict, answer)
        return answer if as_message else json_format.MessageToDict(answer)

    def finished(self, review):
        return list(self.WatchReview(id=review["id"]))[-1]

    def await_state(self, review, state):
        until(lambda: self.GetReview(id=review["id"])["state"] == f"REVIEW_STATE_{state}")


class Daemon:
    def __init__(self, command, environment, log):
        self.log = log
        with log.open("w") as errors:
            self.process = subprocess.Popen(
                command, env=environment, stdout=subprocess.PIPE, stderr=errors, text=True
            )

    def events(self):
        return [json.loads(line) for line in self.log.read_text().split("\n")[:-1]]

    def peak_megabytes(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6

    def kill(self):
        self.process.kill()
        self.process.communicate()


class Server(Daemon):
    def __init__(self, command, environment, log):
        super().__init__(command, environment, log)
        words = (self.process.stdout.readline() + self.process.stdout.readline()).split()
        assert words[::2] == ["grpc", "web"], log.read_text()
        self.address, self.web = words[1::2]
        self.api = Api(self.address)


class OnTerminal:
    """A command whose standard error is a terminal."""

    def __init__(self, command, environment, folder):
        self.screen, terminal = pty.openpty()
        self.process = subprocess.Popen(
            command, env=environment, cwd=folder, stdout=subprocess.PIPE, stderr=terminal
        )
        os.close(terminal)

    def await_text(self, text):
        shown = bytearray()
        until(lambda: shown.extend(os.read(self.screen, 4096)) or text.encode() in shown)

    def finish(self):
        # A terminal that nobody reads would block it. Reading fails once it has ended.
        with contextlib.suppress(OSError):
            while os.read(self.screen, 4096):
                pass
        return self.process.wait()


class Deployment:
    """Everything that it starts shares one store, and is killed at its end."""

    def __init__(self, folder, program=SCRIPTED):
        self.folder = folder
        self.program = program
        self.environment = {**os.environ, "SCRUTINEER_DB": str(folder / "reviews.db")}
        if program == SCRIPTED:
            self.environment["SCRUTINEER_CACHE"] = str(folder / "cache")
        self.daemons = []
        self.numbers = itertools.count()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for daemon in self.daemons:
            daemon.process.kill()
            daemon.process.wait()

    def _start(self, kind, command, variables):
        log = self.folder / f"{next(self.numbers)}.log"
        daemon = kind([str(word) for word in command], self.environment | variables, log)
        self.daemons.append(daemon)
        return daemon

    def serve(self, *flags, listen="127.0.0.1:0", wrapper=()):
        serve = [*wrapper, self.program, "serve", "--listen", listen, "--http", "127.0.0.1:0"]
        return self._start(Server, [*serve, *flags], {})

    def worker(self, address, *flags, **variables):
        return self._start(Daemon, [self.program, "worker", "--server", address, *flags], variables)

    def on_terminal(self, *arguments, **variables):
        environment = self.environment | variables | {"TERM": "xterm"}
        program = OnTerminal([self.program, *map(str, arguments)], environment, self.folder)
        self.daemons.append(program)
        return program

    def run(self, *arguments, stdin=None, **variables):
        return subprocess.run(
            [self.program, *map(str, arguments)],
            env=self.environment | variables,
            cwd=self.folder,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=600,
        )

    def json(self, *arguments, **variables):
        done = self.run(*arguments, "--format", "json", **variables)
        assert done.stdout or done.returncode == 0, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    def save(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)
        return name

    def sql(self, script):
        """Runs statements on the SQLite store, as another program would."""
        with contextlib.closing(sqlite3.connect(self.folder / "reviews.db", timeout=60)) as store:
            store.executescript(script)

    def token(self, name, role):
        return self.run(
            "token", "add", name, "--role", role, "--tokens", self.tokens
        ).stdout.strip()

    def certificate(self, name="server", host="IP:127.0.0.1"):
        """The files of a new self-signed certificate and of its key."""
        certificate, key = self.folder / f"{name}.pem", self.folder / f"{name}.key"
        openssl = ["openssl", "req", "-x509", "-newkey", "ec", "-nodes", "-subj", f"/CN={name}"]
        openssl += ["-pkeyopt", "ec_paramgen_curve:P-256", "-addext", f"subjectAltName={host}"]
        openssl += ["-out", certificate, "-keyout", key]
        subprocess.run(openssl, check=True, capture_output=True)
        return certificate, key

    @property
    def tokens(self):
        return self.folder / "tokens"
