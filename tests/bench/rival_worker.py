"""One rival engine in a process of its own. It reads a pickled Setting, and then statements; to each it
answers with the milliseconds inside this process and the number of rows, or with the engine's complaint.

The engines are imported where they are used, since each is installed in a folder of its own.
"""

import os
import pickle
import resource
import sys
import time

from harness.headgate import quote


def open_duckdb(setting, kind="VIEW"):
    from bench import sources

    connection = sources.open_duckdb(setting.files, setting.threads, kind)
    connection.execute(f"SET temp_directory = {quote(setting.directory / 'duckdb')}")
    if setting.memory:
        connection.execute(f"SET memory_limit = '{setting.memory}MiB'")
    return lambda sql: len(connection.execute(sql).fetchall())


def open_duckdb_tables(setting):
    return open_duckdb(setting, "TABLE")


def open_clickhouse(setting):
    from chdb.session import Session

    session = Session()
    session.query(f"SET max_threads = {setting.threads}, join_use_nulls = 1, group_by_use_nulls = 1")
    session.query("SET union_default_mode = 'DISTINCT', intersect_default_mode = 'DISTINCT'")
    session.query("SET except_default_mode = 'DISTINCT', joined_subquery_requires_alias = 0")
    for name, path in setting.files.items():
        session.query(f"CREATE VIEW {name} AS SELECT * FROM file({quote(path)}, Parquet)")
    return lambda sql: session.query(sql, "TabSeparated").bytes().count(b"\n")


def open_datafusion(setting):
    from datafusion import SessionConfig, SessionContext

    context = SessionContext(SessionConfig().with_target_partitions(setting.threads))
    for name, path in setting.files.items():
        context.register_parquet(name, str(path))
    return lambda sql: sum(batch.num_rows for batch in context.sql(sql).collect())


def open_polars(setting):
    os.environ["POLARS_MAX_THREADS"] = str(setting.threads)
    import polars

    context = polars.SQLContext({name: polars.scan_parquet(path) for name, path in setting.files.items()})
    return lambda sql: len(context.execute(sql).collect(engine="streaming"))


OPENERS = {
    "duckdb": open_duckdb,
    "tables": open_duckdb_tables,
    "clickhouse": open_clickhouse,
    "datafusion": open_datafusion,
    "polars": open_polars,
}


def answer(run, sql):
    start = time.perf_counter()
    try:
        row_count = run(sql)
    except Exception as failure:
        return str(failure)
    return (time.perf_counter() - start) * 1000, row_count


def main():
    def reply(message):
        pickle.dump(message, sys.stdout.buffer)
        sys.stdout.buffer.flush()

    # A plan that explodes is to end this process, and not whichever the kernel picks.
    most_bytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * 4 // 5
    resource.setrlimit(resource.RLIMIT_DATA, (most_bytes, most_bytes))
    run = OPENERS[sys.argv[1]](pickle.load(sys.stdin.buffer))
    reply("ready")
    while sys.stdin.buffer.peek():
        reply(answer(run, pickle.load(sys.stdin.buffer)))


main()
