"""What the tests of access control share."""

import psycopg
import pyarrow
import pyarrow.parquet
import pytest

from harness.endpoint import Endpoint


def create_user(server, name, *grants):
    """Each of `grants` is such as "SELECT ON t". Gives an endpoint that logs in as the user."""
    password = f"password-of-{name}"
    server.execute(f"CREATE USER {name} PASSWORD '{password}'", *(f"GRANT {it} TO {name}" for it in grants))
    return Endpoint(server.port, name, password, server.dbname)


def add_table(server, folder, name, /, **columns):
    """Makes a Parquet table in a folder of its own, and gives that folder."""
    place = folder / name
    place.mkdir(parents=True)
    pyarrow.parquet.write_table(pyarrow.table(columns), place / "part.parquet")
    server.add_parquet_table(name, place)
    return place


def refusal(endpoint, *statements):
    """The error that ends the statements, which must be one of privilege."""
    with pytest.raises(psycopg.errors.InsufficientPrivilege) as caught:
        endpoint.execute(*statements)
    return caught.value.diag.message_primary
