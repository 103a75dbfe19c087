"""Access tokens: making, listing and dropping them, and logging in with them."""

import itertools
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import psycopg
import pytest
from access_helpers import create_user, refusal
from login_helpers import NO_DELAY, refusal_cause, who

from harness.endpoint import Endpoint
from harness.process import wait_until

user_names = (f"user_{number}" for number in itertools.count())


@pytest.fixture(scope="module")
def server(module_headgate):
    module_headgate.execute(NO_DELAY)
    return module_headgate


@pytest.fixture
def user(server):
    return create_user(server, next(user_names))


def new_token(endpoint, clauses=""):
    return endpoint.query(f"CREATE TOKEN {clauses}")[0][0]


def names(endpoint, clauses=""):
    return [row[0] for row in endpoint.query(f"SHOW TOKENS {clauses}")]


@pytest.mark.parametrize(
    "options", [{"sslmode": "disable"}, {"sslmode": "require", "channel_binding": "require"}], ids=str
)
def test_a_token_serves_beside_the_password(server, user, options):
    tokens = [new_token(user), new_token(user)]
    assert tokens[0] != tokens[1]
    for password in [*tokens, user.password]:
        assert who(server, user.user, password, **options) == user.user
    for token in tokens:
        assert who(server, "token", token, **options) == user.user


def test_a_token_is_good_for_its_own_user_alone(server, user):
    token = new_token(user)
    assert refusal_cause(server, "admin", token) == "wrong password"
    assert refusal_cause(server, "token", user.password) == "no such token"
    assert refusal_cause(server, "token", token[:-1]) == "no such token"


def test_a_token_outlasts_new_passwords_and_a_restart_and_is_kept_nowhere_in_the_clear(headgate):
    user = create_user(headgate, "ann")
    token = new_token(user)
    assert who(headgate, "ann", token) == "ann"
    for password in ["'password-of-another'", "NULL"]:
        headgate.execute(f"ALTER USER ann PASSWORD {password}")
        assert who(headgate, "ann", token) == "ann"
    with pytest.raises(psycopg.OperationalError):
        headgate.connect(user=token)
    assert token not in headgate.log() + str(headgate.query("SHOW TOKENS"))
    headgate.restart()
    assert who(headgate, "ann", token) == who(headgate, "token", token) == "ann"
    assert not [it for it in headgate.data.rglob("*") if it.is_file() and token.encode() in it.read_bytes()]


@pytest.mark.parametrize(
    ("clauses", "lifetime"),
    [
        ("", timedelta(days=90)),
        ("EXPIRES IN '30 days'", timedelta(days=30)),
        ("named EXPIRES IN INTERVAL '2' HOUR COMMENT 'x'", timedelta(hours=2)),
        ("COMMENT 'x' EXPIRES IN 7 DAYS", timedelta(days=7)),
        ("'quoted name' LIFETIME 3600", timedelta(hours=1)),
        ("WITH LIFETIME = 600 FOR USER CURRENT_USER", timedelta(minutes=10)),
        ("VALID UNTIL '{in_a_week}'", timedelta(days=7)),
    ],
)
def test_the_lifetime(user, clauses, lifetime):
    before = datetime.now(UTC)
    [(_, _, holder, expiry)] = user.query(f"CREATE TOKEN {clauses.format(in_a_week=before + timedelta(7))}")
    assert holder == user.user
    assert before <= datetime.fromisoformat(expiry) - lifetime <= datetime.now(UTC)


@pytest.mark.parametrize(
    ("statement", "sqlstate"),
    [
        ("CREATE TOKEN LIFETIME 0", "22023"),
        ("CREATE TOKEN EXPIRES IN '-1 day'", "22023"),
        ("CREATE TOKEN EXPIRES IN '100000 years'", "22023"),
        ("CREATE TOKEN VALID UNTIL 'infinity'", "22023"),
        ("CREATE TOKEN VALID UNTIL '2001-01-01'", "22023"),
        ("CREATE TOKEN EXPIRES IN 'soon'", "22007"),
        ("CREATE TOKEN LIFETIME 5 LIFETIME 6", "42601"),
        ("CREATE TOKEN ''", "42602"),
        ("CREATE TOKEN FOR nobody", "42704"),
        ("CREATE ROLE no_login; CREATE TOKEN FOR no_login", "22023"),
        ("CREATE TOKEN twice; CREATE TOKEN twice", "42710"),
        ("BEGIN READ ONLY; CREATE TOKEN", "25006"),
        ("DROP TOKEN missing", "42704"),
    ],
)
def test_a_bad_statement(server, statement, sqlstate):
    with pytest.raises(psycopg.Error) as caught:
        server.execute(statement)
    assert caught.value.sqlstate == sqlstate


def test_an_expired_token_is_refused_and_frees_its_name(server, user):
    token = new_token(user, "brief EXPIRES IN '0.05 seconds'")
    wait_until(lambda: not names(user), "the token to expire")
    for name in (user.user, "token"):
        assert "has expired" in refusal_cause(server, name, token)
    assert who(server, user.user, new_token(user, "brief")) == user.user


@pytest.mark.parametrize(
    "statement",
    [
        "DROP TOKEN {0}",
        "REVOKE TOKEN '{0}' FROM {0}",
        "DROP USER {0}",
        "ALTER USER {0} NOLOGIN",
        "ALTER USER {0} VALID UNTIL '2001-01-01'",
    ],
)
def test_a_token_stops_working(server, user, statement):
    token = new_token(user, user.user)
    assert who(server, user.user, token) == user.user
    server.execute(statement.format(user.user))
    for name in (user.user, "token"):
        refusal_cause(server, name, token)


def test_a_token_that_was_rolled_back_never_works(server, user):
    with user.connect(autocommit=False) as connection:
        token = connection.execute("CREATE TOKEN").fetchone()[0]
        refusal_cause(server, user.user, token)
        connection.rollback()
    refusal_cause(server, user.user, token)


def test_only_an_administrator_touches_the_tokens_of_another(server, user):
    other = create_user(server, next(user_names))
    assert who(server, "token", new_token(server, f"given FOR USER {user.user} COMMENT 'x'")) == user.user
    server.execute(f"ALTER USER {other.user} CREATEROLE", f"GRANT {user.user} TO {other.user}")
    for statement in ("CREATE TOKEN", "SHOW TOKENS", "DROP TOKEN given"):
        refusal(other, f"{statement} FOR {user.user}")
        assert "tokens of role" in refusal(other, f"SET ROLE {user.user}", statement)
    other.execute("DROP TOKEN IF EXISTS given")
    assert names(other) == []
    assert names(user) == names(server, f"FOR {user.user}") == ["given"]
    assert [row[4] for row in server.query("SHOW TOKENS") if row[1] == user.user] == ["x"]


def test_a_token_makes_none_that_outlives_it(server, user):
    [(first, _, _, expiry)] = user.query("CREATE TOKEN first EXPIRES IN '1 hour'")
    by_token = replace(user, password=first)
    assert "outlives" in refusal(by_token, "CREATE TOKEN EXPIRES IN '2 hours'")
    [(second, _, _, second_expiry)] = by_token.query("CREATE TOKEN")
    assert second_expiry == expiry
    third = new_token(replace(user, user="token", password=second), "LIFETIME 600")
    with by_token.connect() as open_session:
        user.execute("DROP TOKEN first")
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            open_session.execute("CREATE TOKEN")
    for token in (second, third):
        refusal_cause(server, "token", token)


@pytest.mark.parametrize(
    "statement",
    [
        "ALTER USER admin PASSWORD 'p'",
        "CREATE USER heir SUPERUSER PASSWORD 'p'",
        "CREATE LOGIN PROVIDER ldap OPTIONS (url 'ldaps://127.0.0.1:1', user_base 'dc=x')",
    ],
)
def test_a_token_opens_no_other_way_in(server, statement):
    by_token = Endpoint(server.port, server.user, new_token(server), server.dbname)
    assert "logged in with a token" in refusal(by_token, statement)


def test_the_tokens_of_a_user_are_bounded(server, user):
    with user.connect(autocommit=False) as earlier, user.connect() as connection:
        earlier.execute("CREATE TOKEN")
        connection.execute("; ".join(["CREATE TOKEN"] * 63))
        last = connection.execute("CREATE TOKEN zzz").fetchone()[0]
        with pytest.raises(psycopg.errors.ProgramLimitExceeded):
            connection.execute("CREATE TOKEN")
        with pytest.raises(psycopg.errors.ProgramLimitExceeded):
            earlier.commit()
    assert who(server, user.user, last) == user.user
