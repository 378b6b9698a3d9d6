import ipaddress
import os
import random
from pathlib import Path

import grpc

from scrutineer.v1.review_service_pb2 import ReviewRequest

SERVICE = "/scrutineer.v1.ReviewService/"
CHANNEL_OPTIONS = (
    ("grpc.max_receive_message_length", 32 << 20),
    # The default grows to minutes, far past our own pauses.
    ("grpc.max_reconnect_backoff_ms", 1000),
    # Notices a dead server during a long review. Servers refuse pings more often than 5 minutes.
    ("grpc.keepalive_time_ms", 360_000),
    ("grpc.http2.max_pings_without_data", 0),
)
GET_TIMEOUT_SECONDS = 60.0

_WORTH_REPEATING = (
    grpc.StatusCode.UNAVAILABLE,
    grpc.StatusCode.RESOURCE_EXHAUSTED,
    grpc.StatusCode.DEADLINE_EXCEEDED,
)


class ScrutineerError(Exception):
    """The server gave no review. A verdict, even INVALID or INCONCLUSIVE, is never an error."""

    def __init__(self, code: grpc.StatusCode, details: str) -> None:
        super().__init__(code, details)
        self.code = code
        self.details = details

    def __str__(self) -> str:
        return f"{self.code.name}: {self.details}"


def _is_local(address: str) -> bool:
    host = address.rpartition(":")[0].strip("[]")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or address.startswith("unix:")


class Connection:
    """What the blocking and the asyncio client share."""

    def __init__(
        self,
        address: str,
        *,
        token: str | None = None,
        tls: bool | None = None,
        tls_ca: Path | None = None,
        retries: int = 8,
    ) -> None:
        """`token` defaults to SCRUTINEER_TOKEN, and `tls` to on for any address but loopback."""
        token = (token or os.environ.get("SCRUTINEER_TOKEN", "")).strip()
        if tls is None:
            tls = tls_ca is not None or not _is_local(address)
        if token and not tls and not _is_local(address):
            raise ValueError("a token is sent to another host only with TLS")
        authority = tls_ca.read_bytes() if tls_ca else None
        self._metadata = (("authorization", f"Bearer {token}"),) if token else ()
        self._retries = retries
        self._open(address, grpc.ssl_channel_credentials(authority) if tls else None)

    def _open(self, address: str, credentials: grpc.ChannelCredentials | None) -> None:
        raise NotImplementedError

    def _pause_after(self, error: grpc.RpcError, failures: int) -> float:
        """Seconds to wait before the next attempt. Raises if there should be none."""
        if error.code() not in _WORTH_REPEATING or failures > self._retries:
            raise ScrutineerError(error.code(), error.details() or "") from error
        return min(0.25 * 2.0 ** min(failures, 6), 15) * random.uniform(0.5, 1)


def call_timeout(request: ReviewRequest) -> float | None:
    """Long enough for the server to answer INCONCLUSIVE by itself."""
    return request.timeout.seconds + 30 if request.HasField("timeout") else None
