"""What the tests of logging in share."""

import re

import psycopg
import pytest

from harness.headgate import quote

NO_DELAY = "ALTER SYSTEM SET failed_login_delay = 0"


def who(server, user, password, **options):
    """The user that the server takes the client for."""
    with server.connect(user=user, password=password, **options) as connection:
        return connection.execute("SELECT current_user").fetchone()[0]


def refusal_cause(server, user, password):
    """Checks that the client is told what every refused client is, and gives the cause that the log has."""
    with pytest.raises(psycopg.OperationalError) as caught:
        server.connect(user=user, password=password, sslmode="require")
    told = f'password authentication failed for user "{user}"'
    assert str(caught.value).strip().endswith(f"FATAL:  {told}")
    return re.findall(f"{re.escape(told)}: (.*)", server.log())[-1]


def set_provider(server, name, options, groups=None):
    """An option of None is left out. `groups` has the role for each group."""
    options = options | {f"group.{group}": role for group, role in (groups or {}).items()}
    pairs = ", ".join(f"{quote(key)} {quote(value)}" for key, value in options.items() if value is not None)
    server.execute(f"CREATE OR REPLACE LOGIN PROVIDER {name} OPTIONS ({pairs})")


def roles_of(server, user):
    return {name for name, _ in server.query(f'SHOW GROUPS WITH USER "{user}"')}
