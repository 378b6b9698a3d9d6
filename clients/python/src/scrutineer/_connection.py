import ipaddress
import os
import random
import re
from collections.abc import Sequence
from pathlib import Path

import grpc

from scrutineer.v1.review_service_pb2 import ReviewRequest

SERVICE = "/scrutineer.v1.ReviewService/"
Options = Sequence[tuple[str, int]]
_CHANNEL_OPTIONS = (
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
# gRPC reports a certificate that it refuses as UNAVAILABLE, which no waiting cures.
_REFUSED_CERTIFICATE = re.compile("CERTIFICATE_VERIFY_FAILED|peer certificate|Hostname Verif")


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


def _checked_token(token: str) -> str:
    token = token.removeprefix("\ufeff").strip()
    # gRPC's own refusal would quote it.
    if not re.fullmatch("[!-~]*", token):
        raise ValueError("the token is not one word, as `scrutineer token add` printed")
    return token


def _credentials(tls_ca: str | Path | None) -> grpc.ChannelCredentials:
    if tls_ca is None:
        return grpc.ssl_channel_credentials()
    authorities = Path(tls_ca).read_bytes()
    if b"-----BEGIN CERTIFICATE-----" not in authorities:
        raise ValueError(f"{tls_ca} has no certificate in PEM form")
    return grpc.ssl_channel_credentials(authorities)


class Connection:
    """What the blocking and the asyncio client share."""

    def __init__(
        self,
        address: str,
        *,
        token: str | None = None,
        tls: bool | None = None,
        tls_ca: str | Path | None = None,
        retries: int = 8,
    ) -> None:
        """`token` and `tls_ca` default to SCRUTINEER_TOKEN and SCRUTINEER_TLS_CA.

        TLS is on with `tls_ca`, and for any address but loopback.
        """
        token = _checked_token(token or os.environ.get("SCRUTINEER_TOKEN", ""))
        tls_ca = tls_ca or os.environ.get("SCRUTINEER_TLS_CA") or None
        if tls is None:
            tls = tls_ca is not None or not _is_local(address)
        if token and not tls and not _is_local(address):
            raise ValueError("a token is sent to another host only with TLS")
        self._metadata = (("authorization", f"Bearer {token}"),) if token else ()
        self._retries = retries
        # A proxy named in the environment would see a loopback call's token.
        options = [*_CHANNEL_OPTIONS, ("grpc.enable_http_proxy", int(not _is_local(address)))]
        self._open(address, _credentials(tls_ca) if tls else None, options)

    def _open(
        self, address: str, credentials: grpc.ChannelCredentials | None, options: Options
    ) -> None:
        raise NotImplementedError

    def _pause_after(self, error: grpc.RpcError, failures: int) -> float:
        """Seconds to wait before the next attempt. Raises if there should be none."""
        details = error.details() or ""
        hopeless = error.code() not in _WORTH_REPEATING or _REFUSED_CERTIFICATE.search(details)
        if hopeless or failures > self._retries:
            raise ScrutineerError(error.code(), details) from error
        return min(0.25 * 2.0 ** min(failures, 6), 15) * random.uniform(0.5, 1)


def call_timeout(request: ReviewRequest) -> float | None:
    """Long enough for the server to answer INCONCLUSIVE by itself."""
    return request.timeout.seconds + 30 if request.HasField("timeout") else None
