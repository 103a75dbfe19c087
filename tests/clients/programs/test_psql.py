"""psql prints the same for Headgate as for PostgreSQL."""

import re

import pexpect
import pytest
from twins import masked

from harness.endpoint import client_environment

# What a table takes on disk is each server's own business, and Headgate leaves a source's sizes blank.
SIZE = r"(?<=\|)\d+ (bytes|kB|MB)(?=\|)"

LISTINGS = [
    r"\l (main|shop)",
    r"\l+ (main|shop)",
    r"\dn",
    r"\dn+",
    r"\dt",
    r"\dt+",
    r'\dt "Sales".*',
    r'\dt "shop.Sales".*',
    r"\d",
    r"\d+",
    r"\di",
    r"\dv",
    r"\dv+",
    r"\df",
    r"\df+",
    r"\du",
    r"\du+",
    r"\dp",
    r"\d every_type",
    r"\d+ every_type",
    r"\d+ orders",
    r"\d missing",
    r"\dT",
    r"\ds \dm \dE \da \do \dD \dd \ddp \drds \dRp \dy \dX \dP",
    r"\db",
]
SHOP_DESCRIPTIONS = [
    r"\d customers",
    r"\d+ customers",
    r"\d customers_pkey",
    r"\d customers_by_*",
    r"\d in_credit",
    r"\d+ in_credit",
    r"\sv in_credit",
    r'\d "Sales".*',
    r'\d "main.public"."Page Views"',
]
MAIN_DESCRIPTIONS = [
    r'\d+ "Page Views"',
    r"\d small_numbers",
    r"\sf net",
    r'\d "shop.public".customers',
    r'\d "shop.Sales"."Invoice Lines"',
    r"\d pg_catalog.pg_tables",
]
SCRIPTS = {
    "temporary table": r"""
        CREATE TEMPORARY TABLE "Picked" (id integer NOT NULL, note varchar(5) DEFAULT 'none');
        CREATE INDEX ON "Picked" (id);
        INSERT INTO "Picked" (id) SELECT n FROM numbers WHERE n < 4;
        UPDATE "Picked" SET note = 'two' WHERE id = 2;
        DELETE FROM "Picked" WHERE id = 3;
        TABLE "Picked" ORDER BY id;
        \dt
        \d+ "Picked"
        DROP TABLE "Picked";
        DROP TABLE IF EXISTS "Picked";
        \dt
    """,
    "copy out": r"""
        \copy every_type TO stdout
        \copy every_type (words, id) TO stdout csv header
        \copy (SELECT * FROM orders ORDER BY 1) TO stdout WITH (FORMAT csv, DELIMITER ';', FORCE_QUOTE *)
    """,
    "copy through files": r"""
        CREATE TEMPORARY TABLE copied AS SELECT * FROM every_type WHERE false;
        \copy every_type TO 'rows.txt'
        \copy copied FROM 'rows.txt'
        \copy every_type TO 'rows.csv' csv header
        \copy copied FROM 'rows.csv' csv header
        \copy every_type TO 'rows.bin' binary
        \copy copied FROM 'rows.bin' binary
        SELECT * FROM copied ORDER BY id;
    """,
    "gdesc": r"""
        SELECT * FROM every_type \gdesc
        SELECT 1 AS one, 'a', sum("Sales"), $1::date + 1 FROM orders \gdesc
        BEGIN \gdesc
    """,
    "fetch count": r"""
        \set FETCH_COUNT 7
        SELECT * FROM numbers WHERE n <= 21 ORDER BY n;
        SELECT * FROM numbers WHERE false;
        BEGIN;
        VALUES (1), (2);
        COMMIT;
    """,
    "on error rollback": r"""
        \set ON_ERROR_STOP off
        \set ON_ERROR_ROLLBACK on
        BEGIN;
        CREATE TEMPORARY TABLE kept (n integer);
        INSERT INTO kept VALUES (1);
        INSERT INTO kept SELECT 1 / (n - 2) FROM numbers;
        \echo :SQLSTATE
        SELECT nothing FROM kept;
        INSERT INTO kept VALUES (3);
        COMMIT;
        SELECT * FROM kept ORDER BY n;
    """,
    "variables": r"""
        SELECT max(n) AS most FROM numbers \gset
        \echo :most :ROW_COUNT :ENCODING :DBNAME :USER
        SELECT format('SELECT %s AS made', n) FROM numbers WHERE n < 3 ORDER BY n \gexec
        \encoding LATIN1
        \echo :ENCODING
        SELECT length('é');
    """,
}


def printed(endpoint, script):
    finished = endpoint.psql("--no-align", input=script)
    if finished.returncode != 0 and "Did not find" not in finished.stderr:
        raise RuntimeError(finished.stderr)
    # The number in a temporary schema's name is that of the session.
    return masked(re.sub(SIZE, "", finished.stdout) + finished.stderr, r"(?<=pg_temp_)\d+")


@pytest.mark.parametrize("command", LISTINGS)
def test_listing(each, command):
    each.compare(printed, command)


@pytest.mark.parametrize("command", SHOP_DESCRIPTIONS)
def test_describing_from_a_foreign_catalog(shop, command):
    shop.compare(printed, command)


@pytest.mark.parametrize("command", MAIN_DESCRIPTIONS)
def test_describing_from_a_local_catalog(main, command):
    main.compare(printed, command)


def test_listings_of_system_objects_have_the_same_columns(shop):
    """Their rows differ, since the two servers have different built-in objects."""
    commands = "dS daS dA db dcS dconfig dC dDS des det deu dew dfS dl dLS dnS doS dOS dRs dTS"

    def headings(endpoint):
        for command in commands.split():
            yield printed(endpoint, f"\\{command}+").splitlines()[:2]

    shop.compare(headings)


@pytest.mark.parametrize("name", SCRIPTS)
def test_script(each, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    each.compare(printed, SCRIPTS[name])


def completions(endpoint, beginnings):
    """What the terminal shows after each beginning and three tabs."""
    program, *arguments = endpoint.psql_command("--set=PROMPT1=> ", "--set=HISTFILE=/dev/null", "--quiet")
    environment = client_environment() | {"TERM": "dumb", "INPUTRC": "/dev/null", "LC_ALL": "C.UTF-8"}
    with pexpect.spawn(program, arguments, env=environment, encoding="utf-8", dimensions=(200, 200)) as psql:
        psql.delaybeforesend = None
        psql.expect_exact("> ")
        for beginning, wanted in beginnings.items():
            # Ctrl-U empties the line, and what \echo prints marks the end.
            psql.send(f"{beginning}\t\t\t\x15\\echo at 'the' end\n")
            psql.expect(r"at the end\s+> ")
            assert wanted in psql.before
            yield re.sub(r"(?<=pg_temp_)\d+", "*", psql.before)


def test_tab_completion(shop):
    beginnings = {
        "SELECT * FROM cu": "customers",
        'SELECT * FROM "Sales".': '"Invoice Lines"',
        'SELECT * FROM "main.p': '"main.public".',
        "SELECT * FROM customers WHERE ": "credit",
        "\\d in_": "in_credit",
        "\\di customers_": "customers_pkey",
        "\\l sh": "shop",
        "\\du ad": "admin",
        '\\df "main.public".n': "numbers_below",
        "SET search_p": "search_path",
        "SHOW statement_t": "statement_timeout",
        "SET client_min_messages TO ": "warning",
    }
    shop.compare(completions, beginnings)
