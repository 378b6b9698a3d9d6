"""The client's TLS and tokens, against the real server."""

import asyncio

import grpc
import pytest
from deployment import reserved_address

SOURCE = "def ("


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch):
    for name in ("SCRUTINEER_TOKEN", "SCRUTINEER_TLS_CA"):
        monkeypatch.delenv(name, raising=False)


class Guarded:
    def __init__(self, here, host="IP:127.0.0.1"):
        self.token = here.token("trainer", "pipeline")
        self.authority, key = here.certificate(host=host)
        flags = ["--tokens", here.tokens, "--tls-cert", self.authority, "--tls-key", key]
        self.address = here.serve(*flags).address


@pytest.fixture(params=["blocking", "asyncio"])
def lint(request, scrutineer):
    def blocking(address, **settings):
        with scrutineer.Client(address, **settings) as client:
            return client.lint(SOURCE)

    async def with_asyncio(address, **settings):
        async with scrutineer.AsyncClient(address, **settings) as client:
            return await client.lint(SOURCE)

    if request.param == "blocking":
        return blocking
    return lambda address, **settings: asyncio.run(with_asyncio(address, **settings))


@pytest.fixture
def refusal(scrutineer, lint, monkeypatch):
    """The error of a call that must fail without being repeated."""

    def refusal(address, **settings):
        with monkeypatch.context() as patch, pytest.raises(scrutineer.ScrutineerError) as raised:
            patch.setattr("random.uniform", lambda *_: pytest.fail("it paused to try again"))
            lint(address, **settings)
        return raised.value

    return refusal


def test_the_token_and_authority_come_from_arguments_or_variables(here, lint, monkeypatch):
    server = Guarded(here)
    for authority in (server.authority, str(server.authority)):
        assert lint(server.address, token=server.token, tls_ca=authority).author == "trainer"
    monkeypatch.setenv("SCRUTINEER_TOKEN", f"\ufeff{server.token}\r\n")
    monkeypatch.setenv("SCRUTINEER_TLS_CA", str(server.authority))
    assert lint(server.address).author == "trainer"


def test_a_token_that_will_not_do_fails_at_once(here, refusal):
    server = Guarded(here)
    for token, code in [
        (None, grpc.StatusCode.UNAUTHENTICATED),
        ("mistyped", grpc.StatusCode.UNAUTHENTICATED),
        (here.token("gpu", "worker"), grpc.StatusCode.PERMISSION_DENIED),
    ]:
        assert refusal(server.address, token=token, tls_ca=server.authority).code == code


def test_a_certificate_that_will_not_do_fails_at_once(here, refusal):
    server = Guarded(here, host="DNS:other.invalid")
    for trust in ({"tls": True}, {"tls_ca": here.certificate("stranger")[0]}):
        assert "CERTIFICATE" in refusal(server.address, token=server.token, **trust).details
    misnamed = refusal(server.address, token=server.token, tls_ca=server.authority)
    assert misnamed.code == grpc.StatusCode.UNAVAILABLE


def test_neither_side_falls_back_to_plain_text(here, server, refusal):
    guarded = Guarded(here)
    for address, tls in [(guarded.address, False), (server.address, True)]:
        error = refusal(address, token=guarded.token, tls=tls, retries=0)
        assert error.code == grpc.StatusCode.UNAVAILABLE


def test_a_loopback_call_goes_through_no_proxy(here, lint, monkeypatch):
    token = here.token("trainer", "pipeline")
    address = here.serve("--tokens", here.tokens).address
    with reserved_address() as dead_proxy:
        monkeypatch.setenv("grpc_proxy", f"http://{dead_proxy}")
        monkeypatch.setenv("no_grpc_proxy", "")
        assert lint(address, token=token, retries=0).author == "trainer"


def test_mistaken_settings_are_refused_before_any_call(scrutineer, here, monkeypatch):
    monkeypatch.setattr(scrutineer.Client, "_open", pytest.fail)
    for settings, words in [
        ({"token": "secret", "tls": False}, "only with TLS"),
        ({"token": "Bearer secret"}, "not one word"),
        ({"tls_ca": here.certificate()[1]}, "no certificate"),
    ]:
        with pytest.raises(ValueError, match=words) as raised:
            scrutineer.Client("reviewer.invalid:1", **settings)
        assert "secret" not in str(raised.value)
