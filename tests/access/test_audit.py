"""What system.access.audit records, who may read it, and what becomes of its files."""

import contextlib
import datetime
import itertools
import resource
import stat
import time

import psycopg
import pytest
from access_helpers import add_table, create_user, refusal

from harness.endpoint import Endpoint

AUDIT = "system.access.audit"
USE_MAIN = ("USE CATALOG ON CATALOG main", "USE SCHEMA ON SCHEMA main.public")
READ_AUDIT = ("USE CATALOG ON CATALOG system", "USE SCHEMA ON SCHEMA system.access", f"SELECT ON {AUDIT}")
LONG_QUERY = f"SELECT a AS big /*{'.' * 60_000}*/ FROM t"
numbers = itertools.count()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("files")


@pytest.fixture(scope="module")
def server(module_headgate, postgres, folder):
    source = postgres.create_database()
    source.execute("CREATE TABLE f AS SELECT 1 AS x, 2 AS y")
    module_headgate.attach("pg", source)
    add_table(module_headgate, folder, "t", a=[1, 2, 3], b=[4, 5, 0], c=["x", "y", "z"])
    module_headgate.execute(
        "CREATE VIEW v AS SELECT a AS p, c AS q FROM t WHERE b > 0",
        "CREATE FUNCTION biggest() RETURN (SELECT max(b) FROM t)",
    )
    yield module_headgate
    postgres.drop_database(source)


class Session:
    """A connection whose events can be told from all others."""

    def __init__(self, server, user=None):
        self.server = server
        self.name = f"session {next(numbers)}"
        self.connection = (user or server).connect(application_name=self.name)

    def run(self, *statements):
        for statement in statements:
            with contextlib.suppress(psycopg.Error):
                if statement.startswith("COPY"):
                    with self.connection.cursor().copy(statement) as copy:
                        list(copy) if "STDOUT" in statement else copy.write("1\t2\n")
                else:
                    self.connection.execute(statement)

    def events(self, columns):
        own = "user_agent = %s AND service_name <> 'login'"
        return self.server.query(f"SELECT {columns} FROM {AUDIT} WHERE {own} ORDER BY event_id", [self.name])


def events_of(server, columns, *statements, user=None):
    session = Session(server, user)
    with session.connection:
        session.run(*statements)
    return session.events(columns)


def short(names):
    return " ".join(sorted(name.replace("main.public.", "").replace("pg_temp.", "") for name in names))


def day_files(server):
    return sorted((server.data / AUDIT).iterdir())


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize(
    ("sql", "tables", "columns"),
    [
        ("SELECT a FROM t WHERE b = 4", "t", "t.a t.b"),
        ("SELECT count(*) FROM t", "t", ""),
        ("SELECT z FROM t AS u (z) ORDER BY c", "t", "t.a t.c"),
        ("SELECT u FROM t u", "t", "t.a t.b t.c"),
        ("SELECT a FROM (SELECT *, upper(c) FROM t) s", "t", "t.a"),
        ("SELECT p FROM v", "t v", "t.a t.b v.p"),
        ("SELECT biggest()", "t", "t.b"),
        ("SELECT 1 FROM t l JOIN t r USING (a)", "t", "t.a"),
        (
            "SELECT 1 FROM t WHERE EXISTS (SELECT * FROM pg.public.f WHERE x = a)",
            "pg.public.f t",
            "pg.public.f.x t.a",
        ),
        ("SELECT 1 WHERE (1, 4) IN (SELECT a, b FROM t)", "t", "t.a t.b"),
        ("SELECT n FROM t, LATERAL (SELECT b + 1 AS n, c) s", "t", "t.b"),
        ("WITH w AS (SELECT * FROM t), x AS (SELECT * FROM w) SELECT x.a, w.c FROM x, w", "t", "t.a t.c"),
        ("SELECT a FROM (SELECT a, c FROM t UNION ALL SELECT b, c FROM t) s", "t", "t.a t.b"),
        ("SELECT a FROM (SELECT a, c FROM t UNION SELECT a, c FROM t) s", "t", "t.a t.c"),
        ("SELECT sum(a) OVER (PARTITION BY c) FROM t", "t", "t.a t.c"),
        ("SELECT 1 FROM t GROUP BY c HAVING sum(b) > 0", "t", "t.b t.c"),
        ("WITH RECURSIVE r AS (SELECT a FROM t UNION SELECT b FROM t, r) SELECT * FROM r", "t", "t.a t.b"),
        ("COPY t (c) TO STDOUT", "t", "t.c"),
        ("EXPLAIN ANALYZE SELECT a FROM t", "t", "t.a"),
        ("CACHE SELECT b FROM t", "t", "t.b"),
        (
            "SELECT y FROM remote_query('pg_connection', database => 'postgres', query => 'SELECT 1 x, 2 y')",
            "remote_query('pg_connection')",
            "remote_query('pg_connection').y",
        ),
    ],
)
def test_what_a_statement_reads_also_from_the_plan_cache(server, sql, tables, columns):
    events = events_of(server, "tables_read, columns_read, statement_text, outcome", *[sql] * 4)
    assert [(short(it[0]), short(it[1]), *it[2:]) for it in events] == [
        (tables, columns, sql, "succeeded")
    ] * 4


def test_files_and_functions_are_named(server, folder):
    files = f"read_files('{folder}/t')"
    assert events_of(server, "tables_read, functions_called", f"SELECT a, biggest() FROM {files}") == [
        ([files, "main.public.t"], ["main.public.biggest()"])
    ]


def test_what_reads_nothing_has_no_event(server):
    statements = ["SELECT 1", "EXPLAIN SELECT * FROM t", "SELECT * FROM pg_class", "SET pushdown = off"]
    assert events_of(server, "action_name", *statements, "PREPARE p AS TABLE t", "SELEC") == []


def test_writes(server):
    events = events_of(
        server,
        "action_name, columns_read, tables_written, columns_written",
        "CREATE TEMP TABLE w AS SELECT a AS m, b AS n FROM t",
        "INSERT INTO w SELECT a, a FROM t",
        "UPDATE w SET m = 0",
        "UPDATE w SET m = n",
        "DELETE FROM w WHERE m = 4",
        "COPY w FROM STDIN",
        "TRUNCATE w",
    )
    assert [(action, *map(short, names)) for action, *names in events] == [
        ("CREATE TABLE AS", "t.a t.b", "w", "w.m w.n"),
        ("INSERT", "t.a", "w", "w.m w.n"),
        ("UPDATE", "", "w", "w.m"),
        ("UPDATE", "w.n", "w", "w.m"),
        ("DELETE", "w.m", "w", ""),
        ("COPY", "", "w", "w.m w.n"),
        ("TRUNCATE TABLE", "", "w", ""),
    ]


def test_a_cursor_is_recorded_at_its_first_fetch(server):
    session = Session(server)
    with session.connection:
        session.run("BEGIN; DECLARE k CURSOR FOR SELECT a FROM t; FETCH 1 FROM k", "FETCH 1 FROM k")
        assert session.events("statement_text, columns_read") == [
            ("DECLARE k CURSOR FOR SELECT a FROM t", ["main.public.t.a"])
        ]


def test_a_failure_is_recorded_with_what_was_read(server):
    assert events_of(server, "outcome, sqlstate, columns_read", "SELECT 1 / b FROM t") == [
        ("failed", "22012", ["main.public.t.b"])
    ]


def test_neither_secrets_nor_parameters_are_recorded(server):
    session = Session(server)
    with session.connection as connection:
        connection.execute("SELECT a FROM t WHERE c = %s", ["hush1"])
        with pytest.raises(psycopg.errors.InvalidTextRepresentation):
            connection.execute("SELECT (c || %s)::int FROM t", ["hush2"])
        session.run(
            "SELECT 1; PREPARE p AS SELECT a FROM t WHERE c = $1",
            "EXECUTE p ('hush3')",
            "EXPLAIN ANALYZE EXECUTE p ('hush4')",
            "SELECT 1; CREATE USER quiet PASSWORD 'hush5'",
            "CREATE CONNECTION quiet TYPE postgresql OPTIONS (host 'h', user 'u', password 'hush6')",
        )
    assert [text for (text,) in session.events("statement_text")][2:5] == [
        "PREPARE p AS SELECT a FROM t WHERE c = $1",
        "PREPARE p AS SELECT a FROM t WHERE c = $1",
        "CREATE USER quiet PASSWORD <REDACTED>",
    ]
    assert "hush" not in str(session.events("*"))


def test_log_ins(server):
    user = create_user(server, "visitor")
    user.execute()
    for name in ("visitor", "nobody"):
        with pytest.raises(psycopg.OperationalError):
            Endpoint(server.port, name, "wrong", "main").connect(sslmode="disable")
    assert server.query(
        "SELECT user_identity->>'email', outcome, sqlstate, request_params->>'method', source_ip_address, "
        f"response->'status_code', session_id IS NOT NULL FROM {AUDIT} "
        "WHERE action_name = 'login' AND user_name IN ('visitor', 'nobody') ORDER BY event_id"
    ) == [
        ("visitor", "succeeded", None, "password", "127.0.0.1", 200, True),
        ("visitor", "denied", "28P01", "password", "127.0.0.1", 401, False),
        ("nobody", "denied", "28P01", "password", "127.0.0.1", 401, False),
    ]


def test_refusals(server):
    user = create_user(server, "outsider", *USE_MAIN)
    statements = [
        "SELECT a FROM t",
        "COPY t TO STDOUT",
        "PREPARE p AS SELECT * FROM v",
        "BEGIN; DECLARE k CURSOR FOR TABLE t",
        "ROLLBACK",
        "DROP TABLE t",
        "GRANT SELECT ON t TO outsider",
        "SET ROLE admin",
        "ALTER SYSTEM SET audit_statements = off",
    ]
    session = Session(server, user)
    with session.connection:
        session.run(*statements)
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            session.connection.execute("SELECT %s FROM t", [1])
    actions = [
        "SELECT",
        "COPY",
        "PREPARE",
        "DECLARE CURSOR",
        "DROP TABLE",
        "GRANT",
        "SET ROLE",
        "ALTER SYSTEM",
    ]
    assert session.events("action_name, outcome, sqlstate, user_name") == [
        (action, "denied", "42501", "outsider") for action in [*actions, "SELECT"]
    ]
    assert session.events("response->>'error_message'")[0] == ("permission denied for table t",)


def test_changes_say_whether_they_lasted(server):
    events = events_of(
        server,
        "statement_text, outcome",
        "BEGIN; CREATE ROLE r1; SAVEPOINT s; CREATE ROLE r2; ROLLBACK TO s; COMMIT",
        "BEGIN; GRANT SELECT ON t TO r1; ROLLBACK",
        "ALTER VIEW v OWNER TO r1; CREATE ROLE r1",
        "ALTER SYSTEM SET audit_retention = '30d'",
    )
    assert events == [
        ("CREATE ROLE r2", "rolled back"),
        ("CREATE ROLE r1", "committed"),
        ("GRANT SELECT ON t TO r1", "rolled back"),
        ("CREATE ROLE r1", "failed"),
        ("ALTER VIEW v OWNER TO r1", "rolled back"),
        ("ALTER SYSTEM SET audit_retention = '30d'", "committed"),
    ]


def test_a_change_is_rolled_back_when_its_session_ends(server):
    session = Session(server)
    session.run("BEGIN; CREATE ROLE fleeting")
    session.connection.close()
    wait_for(lambda: session.events("outcome") == [("rolled back",)])


def test_changes_are_itemized(server):
    server.execute("CREATE ROLE team; CREATE ROLE member")
    statements = ["GRANT SELECT (x) ON pg.public.f TO team", "GRANT team TO member", "DROP OWNED BY team"]
    grant = {"type": "grant", "on": "pg.public.f", "privilege": "SELECT", "column": "x", "grantee": "team"}
    assert events_of(server, "request_params->'changes'", *statements) == [
        ([{"action": "create"} | grant],),
        (
            [
                {
                    "action": "create",
                    "type": "membership",
                    "user": "member",
                    "role": "team",
                    "admin_option": False,
                }
            ],
        ),
        ([{"action": "drop"} | grant],),
    ]


def test_every_kind_of_right_is_recorded_without_its_secret(server, folder):
    server.execute("CREATE FUNCTION positive(n bigint) RETURN n > 0")
    session = Session(server)
    with session.connection:
        token = next(it for it in session.connection.execute("CREATE TOKEN").fetchone() if len(it) > 40)
        session.run(
            "CREATE SECRET shop.password VALUE 'hush'",
            f"CREATE EXTERNAL LOCATION place URL '{folder}'",
            "ALTER CONNECTION pg_connection OWNER TO admin",
            "BEGIN; ALTER TABLE t SET ROW FILTER positive ON (a); ROLLBACK",
            "ALTER SYSTEM ROTATE KEY",
        )
    assert session.events("request_params#>>'{changes,0,type}', outcome") == [
        ("token", "committed"),
        ("secret", "committed"),
        ("external location", "committed"),
        ("connection", "committed"),
        ("policy", "rolled back"),
        (None, "committed"),
    ]
    everything = str(session.events("*"))
    assert "hush" not in everything and token not in everything


def test_a_change_whose_privilege_is_gone_by_its_commit_is_denied(server):
    user = create_user(server, "maker", *USE_MAIN, "CREATE TABLE ON SCHEMA public")
    session = Session(server, user)
    with session.connection:
        session.run("BEGIN; CREATE VIEW late AS SELECT 1")
        server.execute("REVOKE CREATE TABLE ON SCHEMA public FROM maker")
        session.run("COMMIT")
    assert session.events("action_name, outcome") == [("CREATE VIEW", "denied"), ("COMMIT", "denied")]


def test_the_role_in_effect(server):
    server.execute("CREATE ROLE readers", *(f"GRANT {it} TO readers" for it in (*USE_MAIN, "SELECT ON t")))
    user = create_user(server, "switcher", "readers")
    statements = ["SET ROLE readers", "TABLE t", "BEGIN; SELECT set_config('role', 'none', false); ROLLBACK"]
    columns = "action_name, outcome, user_name, role_name, request_params->>'role'"
    assert events_of(server, columns, *statements, user=user) == [
        ("SET ROLE", "committed", "switcher", "switcher", "readers"),
        ("SELECT", "succeeded", "switcher", "readers", None),
        ("SELECT", "rolled back", "switcher", "readers", "none"),
    ]


def test_others_read_it_only_by_grant_and_without_text(server):
    user = create_user(server, "auditor")
    sql = f"SELECT DISTINCT statement_text FROM {AUDIT} WHERE statement_text IS NOT NULL"
    for privilege in READ_AUDIT:
        refusal(user, sql)
        server.execute(f"GRANT {privilege} TO auditor")
    for _ in range(3):
        assert len(server.query(sql)) > 1
        assert user.query(sql) == [("<REDACTED>",)]
    assert user.query(f"SELECT count(*) FROM {AUDIT} WHERE statement_text LIKE 'GRANT%'") == [(0,)]


@pytest.mark.parametrize(
    "sql",
    [
        f"DROP TABLE {AUDIT}",
        "DROP SCHEMA system.access CASCADE",
        "DROP CATALOG system CASCADE",
        f"ALTER TABLE {AUDIT} OWNER TO admin",
        "ALTER CATALOG system OWNER TO admin",
        f"COMMENT ON TABLE {AUDIT} IS 'x'",
        "CREATE SCHEMA system.mine",
        "CREATE VIEW system.access.mine AS SELECT 1",
    ],
)
def test_not_even_an_administrator_changes_it(server, sql):
    assert "is a system" in refusal(server, sql)


def test_it_is_listed_and_described(server):
    assert ("system",) in server.query("SHOW CATALOGS")
    assert [row[1] for row in server.query("SHOW TABLES IN system.access")] == ["audit"]
    assert server.query(f"DESCRIBE EXTENDED {AUDIT}")[0][:2] == ("event_time", "timestamp with time zone")
    assert server.query(f"SELECT has_table_privilege('{AUDIT}', 'SELECT'), '{AUDIT}'::regclass::text") == [
        (True, '"system.access".audit')
    ]
    inside = Endpoint(server.port, server.user, server.password, "system")
    assert "columns_read" in inside.psql("--command", r"\d+ access.audit").stdout


def test_statements_can_go_unrecorded(headgate, tmp_path):
    add_table(headgate, tmp_path, "t", a=[1])
    headgate.execute("ALTER SYSTEM SET audit_statements = off")
    assert events_of(headgate, "action_name", "TABLE t", "CREATE ROLE r") == [("CREATE ROLE",)]


def create_roles(server, *names):
    server.execute(*(f"CREATE ROLE {name}" for name in names))


def recorded_roles(server):
    sql = f"SELECT request_params#>>'{{changes,0,name}}' FROM {AUDIT} WHERE action_name = 'CREATE ROLE'"
    return sorted(name for (name,) in server.query(sql))


def await_block(server, path):
    size = path.stat().st_size
    server.execute()
    wait_for(lambda: path.stat().st_size > size)


def test_events_outlast_a_stop_a_crash_and_a_torn_tail(headgate):
    create_roles(headgate, "a")
    headgate.restart()
    create_roles(headgate, "b")
    headgate.stop()
    path = day_files(headgate)[-1]
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    path.write_bytes(path.read_bytes() + path.read_bytes()[:50])

    headgate.start()
    create_roles(headgate, "c")
    await_block(headgate, path)  # which may have been under way already
    await_block(headgate, path)
    headgate.kill()
    headgate.start()
    assert recorded_roles(headgate) == ["a", "b", "c"]
    assert headgate.query(f"SELECT count(*) = count(DISTINCT event_id) FROM {AUDIT}") == [(True,)]


def test_damage_at_the_end_of_a_file_is_reported(headgate):
    create_roles(headgate, "a")
    headgate.stop()
    path = day_files(headgate)[-1]
    damaged = bytearray(path.read_bytes())
    damaged[-1] ^= 1
    path.unlink()
    path.with_name(f"{datetime.date.fromisoformat(path.stem) - datetime.timedelta(1)}.journal").write_bytes(
        damaged
    )

    headgate.start()
    assert recorded_roles(headgate) == []
    assert "damaged bytes" in headgate.log()


def test_each_run_of_a_statement_sees_the_events_of_one_moment(headgate):
    count = f"SELECT count(*) FROM {AUDIT} WHERE action_name = 'CREATE ROLE'"
    with headgate.connect() as reader:
        reader.execute(f"BEGIN; DECLARE early CURSOR FOR {count}")
        for number in range(3):
            assert reader.execute(count, prepare=True).fetchall() == [(number,)]
            create_roles(headgate, f"role_{number}")
        assert reader.execute("FETCH early").fetchall() == [(0,)]


def test_many_events_are_all_there_and_take_little_room(headgate, tmp_path):
    add_table(headgate, tmp_path, "t", a=[1])
    count = (
        f"SELECT count(*), count(DISTINCT event_id) FROM {AUDIT} WHERE 'main.public.t' = ANY (tables_read)"
    )
    for done in range(1, 6):
        headgate.execute("SELECT a FROM t WHERE a = 1;" * 1000)
        assert headgate.query(count) == [(done * 1000, done * 1000)]
    headgate.restart()
    assert headgate.query(count) == [(5000, 5000)]
    assert sum(path.stat().st_size for path in day_files(headgate)) < 5000 * 16


def test_old_days_are_skipped_and_then_deleted(headgate):
    create_roles(headgate, "a")
    headgate.stop()
    today = day_files(headgate)[0]
    for age in (10, 400):
        day = datetime.date.fromisoformat(today.stem) - datetime.timedelta(days=age)
        today.with_stem(str(day)).write_bytes(today.read_bytes())
    headgate.start()
    assert recorded_roles(headgate) == ["a", "a"]
    # The copy's events are of today, so only leaving out its file can hide them.
    for recent in ("event_date > current_date - 5", "event_time > now() - interval '5 days'"):
        assert headgate.query(
            f"SELECT count(*) FROM {AUDIT} WHERE action_name = 'CREATE ROLE' AND {recent}"
        ) == [(1,)]
    headgate.execute("ALTER SYSTEM SET audit_retention = '9d'")
    assert recorded_roles(headgate) == ["a"]


def limit_file_size(server, size):
    resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def await_lost_count(server):
    sql = f"SELECT sum((request_params->'count')::int) FROM {AUDIT} WHERE action_name = 'events lost'"
    wait_for(lambda: server.query(sql)[0][0])
    return server.query(sql)[0][0]


def test_a_full_disk_stops_users_and_loses_nothing_silently(headgate, tmp_path):
    add_table(headgate, tmp_path, "t", a=[1])
    user = create_user(headgate, "reader", *USE_MAIN, "SELECT ON t")
    limit_file_size(headgate, 1)
    answered = 0
    with user.connect() as connection, pytest.raises(psycopg.errors.InsufficientResources):
        for answered in range(1000):  # noqa: B007
            connection.execute(LONG_QUERY)
    headgate.execute(*[LONG_QUERY] * 200)

    limit_file_size(headgate, resource.RLIM_INFINITY)
    lost = await_lost_count(headgate)
    kept = dict(
        headgate.query(
            f"SELECT user_name, count(*) FROM {AUDIT} WHERE statement_text LIKE '% AS big /*..%' GROUP BY 1"
        )
    )
    assert kept["reader"] == answered
    assert lost >= 200 - kept["admin"] > 0
    assert user.query("TABLE t") == [(1,)]


def test_failed_log_ins_are_only_counted_before_they_could_stop_anyone(headgate, tmp_path):
    add_table(headgate, tmp_path, "t", a=[1])
    limit_file_size(headgate, 1)
    headgate.execute(*[LONG_QUERY] * 80)
    for _ in range(2):
        with pytest.raises(psycopg.OperationalError):
            Endpoint(headgate.port, "nobody", "wrong", "main").connect(sslmode="disable")
    limit_file_size(headgate, resource.RLIM_INFINITY)
    assert await_lost_count(headgate) == 2


def test_the_command_line_records_too(headgate_sql):
    assert headgate_sql("CREATE ROLE r").returncode == 0
    result = headgate_sql(
        "--csv", f"SELECT user_name, statement_text FROM {AUDIT} WHERE outcome = 'committed'"
    )
    assert result.stdout.splitlines()[1:] == ["admin,CREATE ROLE r"]
