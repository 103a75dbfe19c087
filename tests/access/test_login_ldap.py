"""Logging in through an LDAP directory, which is Debian's slapd."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest
from access_helpers import create_user, refusal
from login_helpers import NO_DELAY, refusal_cause, roles_of, set_provider, who

from clients.raw_client import RawClient, message
from harness.endpoint import Endpoint
from harness.process import HOST, wait_until
from harness.slapd import READER_PASSWORD, DirectoryServer, person

AWKWARD = "o(d)d, *\\{user}"
USERS = ["ann", "bob", "cat", "dan", "eve", "gus", "admin", "local", "public", AWKWARD, "x" * 64]
GROUPS = {"Data Team": ["ann", AWKWARD], "operators": ["dan"]}


@pytest.fixture(scope="module")
def directory():
    with DirectoryServer(USERS, GROUPS) as started:
        yield started


@pytest.fixture(scope="module")
def prepared(module_headgate):
    module_headgate.execute(
        NO_DELAY, "CREATE ROLE analysts; CREATE ROLE manual; CREATE ROLE ops IN ROLE admin"
    )
    create_user(module_headgate, "local")
    module_headgate.execute("ALTER USER local PASSWORD 'hunter2'")
    return module_headgate


@pytest.fixture
def server(prepared, directory):
    set_provider(prepared, "ldap", directory.options(), {"data team": "analysts", "operators": "ops"})
    return prepared


def log_in(server, user):
    return who(server, user, f"password-of-{user}")


def count_connections(directory):
    """Those that are established with its port for TLS."""
    lines = Path("/proc/net/tcp").read_text().splitlines()
    return sum(it[2].endswith(f":{directory.tls_port:04X}") and it[3] == "01" for it in map(str.split, lines))


def test_ldaps_and_starttls_let_a_user_in_with_the_roles_of_their_groups(server, directory):
    assert log_in(server, "ann") == who(server, "ANN", "password-of-ann") == "ann"
    assert roles_of(server, "ann") == {"analysts"}
    assert server.query(
        "SELECT request_params#>>'{changes,1,role}', outcome FROM system.access.audit "
        "WHERE action_name = 'ldap enrolment' AND user_name = 'ann'"
    ) == [("analysts", "committed")]
    set_provider(server, "ldap", directory.options() | {"url": f"ldap://{HOST}:{directory.port}"})
    assert log_in(server, "bob") == "bob"
    assert roles_of(server, "bob") == set()


def test_first_log_ins_at_once_make_one_role(server):
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: log_in(server, "eve"), range(8))) == {"eve"}


def test_a_lost_group_takes_its_role_and_leaves_a_granted_one(prepared):
    with DirectoryServer(["fay"], {"team": ["fay"]}) as own:
        set_provider(prepared, "ldap", own.options(), {"team": "analysts"})
        log_in(prepared, "fay")
        prepared.execute("GRANT manual TO fay")
        assert roles_of(prepared, "fay") == {"analysts", "manual"}
        own.stop()
        own.groups = {"team": []}
        own.start()
        log_in(prepared, "fay")
        assert roles_of(prepared, "fay") == {"manual"}


def test_a_name_is_only_text_in_a_filter(server):
    assert log_in(server, AWKWARD) == AWKWARD
    assert roles_of(server, AWKWARD) == {"analysts"}
    for name in ("*", "an*", "ann)(uid=*", "\\61nn", " ann", "ann ", "ann~alias"):
        assert refusal_cause(server, name, "password-of-ann") == "the directory has no such user"


def test_a_wrong_password_is_refused_and_makes_no_role(server):
    assert "Invalid credentials" in refusal_cause(server, "cat", "password-of-ann")
    assert server.query("SHOW USERS LIKE 'cat'") == []


def test_an_empty_password_is_refused_though_the_directory_would_take_it(server):
    with RawClient(server) as client:
        client.send_startup(user="ann")
        client.send(message("p", b"\0"))
        assert client.receive_through()[-1] == ("E", "FATAL", "28P01", None)


def test_the_directory_takes_over_no_local_role_and_is_sent_no_local_password(server, directory):
    for name in ("admin", "Admin", "local"):
        refusal_cause(server, name, f"password-of-{name.lower()}")
        assert f'BIND dn="{person(name.lower())}"' not in directory.daemon.log()
    assert who(server, "local", "hunter2") == "local"
    assert "reserved" in refusal_cause(server, "public", "password-of-public")
    assert "63 bytes" in refusal_cause(server, "x" * 64, "password-of-" + "x" * 64)
    assert f'BIND dn="{person("public")}"' in directory.daemon.log()


def test_a_group_leads_to_an_administrator_only_if_that_is_allowed(server, directory):
    log_in(server, "dan")
    assert roles_of(server, "dan") == set()
    set_provider(server, "ldap", directory.options() | {"allow_administrators": "true"}, {"operators": "ops"})
    log_in(server, "dan")
    assert roles_of(server, "dan") == {"ops"}
    set_provider(server, "ldap", directory.options(), {"operators": "ops"})
    log_in(server, "dan")
    assert roles_of(server, "dan") == set()
    server.execute("ALTER ROLE dan SUPERUSER")
    assert "allow_administrators" in refusal_cause(server, "dan", "password-of-dan")


def test_a_token_does_not_go_round_allow_administrators(server):
    token = Endpoint(server.port, "gus", "password-of-gus", server.dbname).query("CREATE TOKEN")[0][0]
    server.execute("GRANT ops TO gus")
    for user in ("gus", "token"):
        assert "allow_administrators" in refusal_cause(server, user, token)


def test_a_provider_that_is_dropped_while_it_is_asked_lets_nobody_in(server, directory):
    with ThreadPoolExecutor(1) as pool:
        with directory.daemon.frozen():
            waiting = pool.submit(refusal_cause, server, "ann", "password-of-ann")
            wait_until(lambda: count_connections(directory) > 0, "the call to the directory")
            server.execute("DROP LOGIN PROVIDER ldap")
        assert "provider has been dropped" in waiting.result()


def test_a_held_refusal_keeps_no_connection_to_the_directory(headgate, directory):
    set_provider(headgate, "ldap", directory.options())
    headgate.execute("ALTER SYSTEM SET failed_login_delay = '10min'")
    with RawClient(headgate) as client:
        client.send_startup(user="ann")
        client.send(message("p", b"hunter2\0"))
        wait_until(lambda: "holding back" in headgate.log(), "the refusal")
        assert count_connections(directory) == 0


def test_a_directory_user_has_tokens_but_no_password_and_can_be_shut_out(server):
    bob = Endpoint(server.port, "bob", "password-of-bob", server.dbname)
    token = bob.query("CREATE TOKEN")[0][0]
    assert who(server, "bob", token) == who(server, "token", token) == "bob"
    refusal(bob, "ALTER USER bob PASSWORD 'hunter2'")
    server.execute("ALTER USER bob NOLOGIN")
    assert "not permitted" in refusal_cause(server, "bob", bob.password)
    server.execute("ALTER USER bob LOGIN", "DROP LOGIN PROVIDER ldap")
    assert "provider has been dropped" in refusal_cause(server, "bob", token)


@pytest.mark.parametrize("scheme", ["ldap", "ldaps"])
def test_nothing_goes_to_a_directory_whose_certificate_is_not_verified(prepared, directory, scheme):
    with DirectoryServer(["ann"], {}, certified_host="127.0.0.2") as misnamed:
        # Each is tried with the authority of `misnamed`, which is a stranger to the other.
        for target in (misnamed, directory):
            url = f"{scheme}://{HOST}:{target.port if scheme == 'ldap' else target.tls_port}"
            binds = target.daemon.log().count("BIND dn=")
            set_provider(prepared, "ldap", misnamed.options() | {"url": url})
            assert "verify its certificate" in refusal_cause(prepared, "ann", "password-of-ann")
            assert target.daemon.log().count("BIND dn=") == binds


@pytest.mark.parametrize(
    ("weakness", "cause"),
    [
        ({"certified_host": None}, "could not start TLS"),
        ({"tls_versions": "+VERS-TLS1.1"}, "TLS 1.2 or later"),
    ],
)
def test_nothing_goes_to_a_directory_without_good_tls(prepared, weakness, cause):
    with DirectoryServer(["ann"], {}, **weakness) as weak:
        set_provider(prepared, "ldap", weak.options() | {"url": f"ldap://{HOST}:{weak.port}"})
        assert cause in refusal_cause(prepared, "ann", "password-of-ann")
        assert "BIND dn=" not in weak.daemon.log()


def test_a_frozen_directory_is_given_up_on_and_holds_up_no_local_user(server, directory):
    with directory.daemon.frozen(), ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(refusal_cause, server, "ann", "password-of-ann")
        assert who(server, "local", "hunter2") == "local"
        assert "could not start TLS" in waiting.result()


def test_the_bind_password_follows_its_secret(prepared, directory):
    options = ", ".join(f"{key} '{it}'" for key, it in directory.options().items() if key != "bind_password")
    create = (
        f"CREATE OR REPLACE LOGIN PROVIDER ldap OPTIONS ({options}, bind_password secret('ldap', 'reader')"
    )
    prepared.execute("CREATE SECRET ldap.reader VALUE 'hunter2'", f"{create})")
    assert "as bind_dn" in refusal_cause(prepared, "ann", "password-of-ann")
    prepared.execute(f"CREATE OR REPLACE SECRET ldap.reader VALUE '{READER_PASSWORD}'")
    assert log_in(prepared, "ann") == "ann"
    with pytest.raises(psycopg.errors.DependentObjectsStillExist):
        prepared.execute("DROP SECRET ldap.reader")
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="cannot be a secret"):
        prepared.execute(f"{create}, user_attribute secret('ldap', 'reader'))")


def test_the_bind_password_is_never_shown(server):
    shown = server.query("SHOW LOGIN PROVIDERS")
    assert ("ldap", "bind_password", None) in shown
    stored = b"".join(path.read_bytes() for path in server.data.rglob("*") if path.is_file())
    assert READER_PASSWORD not in str(shown) + server.log() + stored.decode(errors="replace")


@pytest.mark.parametrize(
    ("name", "options", "complaint"),
    [
        ("kerberos", {}, "not supported"),
        ("ldap", {"url": None}, 'needs option "url"'),
        ("ldap", {"url": "ldapi:///"}, "ldaps://"),
        ("ldap", {"url": f"ldaps://{HOST}:1 ldap://{HOST}:1"}, "one URL"),
        ("ldap", {"bind_password": ""}, "must not be empty"),
        ("ldap", {"bind_password": None}, "go together"),
        ("ldap", {"ca_file": "/no/such/file"}, "can read"),
        ("ldap", {"user_filter": "a=b"}, "parentheses"),
        ("ldap", {"allow_administrators": "maybe"}, "true or false"),
        ("ldap", {"group_base": None, "group.a": "b"}, 'needs option "group_base"'),
        ("ldap", {"issuer": "x"}, 'no option "issuer"'),
    ],
    ids=str,
)
def test_bad_options_are_refused(prepared, directory, name, options, complaint):
    with pytest.raises(psycopg.Error, match=complaint):
        set_provider(prepared, name, directory.options() | options)
