"""Logging in with the signed tokens of an OpenID provider, which is a mock."""

import time
from datetime import datetime

import psycopg
import pytest
from access_helpers import refusal
from login_helpers import NO_DELAY, refusal_cause, roles_of, set_provider, who

from harness.endpoint import Endpoint
from harness.headgate import HeadgateServer
from harness.openid import AUDIENCE, CurveKey, OpenIdProvider, RsaKey, SharedKey, encode
from harness.process import HOST, wait_until

DISCOVERY = "/.well-known/openid-configuration"


@pytest.fixture(scope="module")
def provider():
    with OpenIdProvider() as started:
        yield started


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    with HeadgateServer(tmp_path_factory.mktemp("headgate"), environment={"no_proxy": HOST}) as started:
        started.execute(NO_DELAY, "CREATE ROLE analysts")
        yield started


@pytest.fixture
def server(prepared, provider):
    provider.reset()
    set_provider(prepared, "openid", provider.options(), {"data": "analysts", "root": "admin"})
    return prepared


def test_a_token_serves_as_a_password_or_alone(server, provider):
    for key in (provider.rsa, provider.curve):
        token = provider.token("ann", key, aud=["another", AUDIENCE], nbf=int(time.time()))
        assert who(server, "ann", token) == who(server, "token", token) == "ann"
    assert provider.requests == [DISCOVERY, "/keys"]
    assert refusal_cause(server, "bob", token) == "the token is another user's"
    assert server.psql(user=token).returncode != 0
    assert token[:100] not in server.log()


def test_roles_follow_the_groups_of_each_log_in(server, provider):
    many = [f"group-number-{number}" for number in range(1000)]
    for groups, roles in [([*many, "data", "root", 7], {"analysts"}), (None, set()), ("data", {"analysts"})]:
        who(server, "token", provider.token("bob", groups=groups))
        assert roles_of(server, "bob") == roles


def test_the_claims_and_the_place_of_the_keys_can_be_chosen(server, provider):
    options = {"user_claim": "email", "groups_claim": "teams", "jwks_url": f"{provider.issuer}/keys"}
    set_provider(server, "openid", provider.options() | options, {"data": "analysts"})
    claims = {"email": "cat@example.org", "teams": ["data"]}
    assert who(server, "token", provider.token("1", **claims, email_verified=True)) == "cat@example.org"
    assert roles_of(server, "cat@example.org") == {"analysts"}
    assert provider.requests == ["/keys"]
    assert "not verified" in refusal_cause(
        server, "token", provider.token("1", **claims, email_verified=False)
    )


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"iss": "https://another"}, "another issuer's"),
        ({"iss": None}, "another issuer's"),
        ({"aud": ["another"]}, "another audience"),
        ({"aud": None}, "another audience"),
        ({"exp": 1_000_000_000}, "has expired"),
        ({"exp": "never"}, "has no expiry"),
        ({"exp": None}, "has no expiry"),
        ({"nbf": 1e10}, "not valid yet"),
        ({"sub": None}, 'no claim "sub"'),
        ({"sub": ""}, "from 1 to 63 bytes"),
        ({"sub": "ann\0"}, "malformed"),
        ({"sub": "admin"}, "not the provider's"),
        ({"sub": "Admin"}, "not the provider's"),
        ({"sub": "analysts"}, "not the provider's"),
        ({"header": {"alg": "none"}}, "neither RS256 nor ES256"),
        ({"header": {"alg": "RS256"}}, "key is not known"),
        ({"header": {"kid": "another"}}, "key is not known"),
        ({"header": {"crit": ["b64"]}}, "extension"),
    ],
    ids=str,
)
def test_a_token_that_says_the_wrong_thing_is_refused(server, provider, changes, cause):
    assert cause in refusal_cause(server, "token", provider.token("ann", **changes))


def test_a_token_that_is_not_rightly_signed_is_refused(server, provider, tmp_path):
    for key in (provider.rsa, provider.curve):
        header, payload, signature = provider.token("ann", key).split(".")
        swapped = provider.token("bob", key).split(".")[1]
        for parts in ([swapped, signature], [payload, encode(bytes(64))], [payload, signature[:40]]):
            assert "signature is wrong" in refusal_cause(server, "token", ".".join([header, *parts]))
    for parts in ([payload, ""], ["", signature], [payload, signature, signature], [encode([]), signature]):
        assert "malformed" in refusal_cause(server, "token", ".".join([header, *parts]))
    stranger = CurveKey(tmp_path / "curve")
    assert "signature is wrong" in refusal_cause(server, "token", provider.token("ann", stranger))
    assert "neither" in refusal_cause(
        server, "token", provider.token("ann", SharedKey(provider.rsa.published))
    )


def test_a_short_rsa_key_signs_nothing(server, provider, tmp_path):
    provider.keys = [RsaKey(tmp_path / "short", bits=1024)]
    assert "signature is wrong" in refusal_cause(server, "token", provider.token("ann", provider.keys[0]))


def test_unknown_keys_are_fetched_at_a_bounded_rate(server, provider):
    set_provider(server, "openid", provider.options() | {"key_refresh_seconds": 3600})
    for number in range(5):
        refusal_cause(server, "token", provider.token("ann", header={"kid": f"unknown-{number}"}))
    assert provider.requests == [DISCOVERY, "/keys"]


def test_a_new_key_is_found_and_a_withdrawn_one_forgotten(server, provider, tmp_path):
    def lets_in(token):
        return server.psql("-c", "SELECT 1", user="token", password=token).returncode == 0

    set_provider(server, "openid", provider.options() | {"key_refresh_seconds": 1})
    old = provider.token("ann")
    assert lets_in(old)
    provider.keys = [CurveKey(tmp_path / "new")]
    new = provider.token("ann", provider.keys[0])
    wait_until(lambda: lets_in(new), "the new key to be fetched")
    assert not lets_in(old)


@pytest.mark.parametrize(
    ("documents", "complaint"),
    [
        ({DISCOVERY: None}, "HTTP status 404"),
        ({DISCOVERY: {"issuer": "https://another", "jwks_uri": "x"}}, "another issuer's"),
        ({"/keys": []}, "not a JSON object"),
        ({"/keys": {"keys": 1}}, "no list of keys"),
        ({"/keys": "x" * 300_000}, "too long"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_document_is_logged(server, provider, documents, complaint):
    provider.overrides = documents
    assert "key is not known" in refusal_cause(server, "token", provider.token("ann"))
    assert complaint in server.log().split("could not get the OpenID provider's keys")[-1]


def test_keys_come_only_over_verified_tls(server, provider):
    plain = provider.issuer.replace("https", "http")
    provider.overrides = {DISCOVERY: {"issuer": provider.issuer, "jwks_uri": f"{plain}/keys"}}
    refusal_cause(server, "token", provider.token("ann"))
    assert "Unsupported protocol" in server.log()
    provider.reset()
    set_provider(server, "openid", provider.options() | {"ca_file": None})
    refusal_cause(server, "token", provider.token("ann"))
    assert provider.requests == []
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="https://"):
        set_provider(server, "openid", provider.options() | {"issuer": plain})


def test_an_access_token_does_not_outlive_the_signed_one(server, provider):
    expiry = int(time.time()) + 600
    ann = Endpoint(server.port, "ann", provider.token("ann", exp=expiry), server.dbname)
    assert datetime.fromisoformat(ann.query("CREATE TOKEN")[0][3]).timestamp() == expiry
    assert "outlives" in refusal(ann, "CREATE TOKEN EXPIRES IN '1 day'")
