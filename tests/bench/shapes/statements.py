"""Many objects, and many statements in one message, which are one transaction."""

from bench.shapes import ROW_COUNT, Trial, repeat, usually


def script(size, *templates):
    return "; ".join(repeat(template, size, "; ") for template in templates)


@usually(100)
def catalog_tables(server, size):
    location = server.data.parent / "numbers.parquet"
    server.execute(repeat(f"CREATE TABLE t{{n}} USING parquet LOCATION '{location}'", size, "; "))
    return Trial("SELECT count(*) FROM information_schema.columns WHERE table_schema = 'public'", (size + 1,))


@usually(50)
def views_made_and_dropped(server, size):
    sql = script(size, "CREATE VIEW v{n} AS SELECT n FROM numbers", "DROP VIEW v{n}")
    return Trial(f"{sql}; SELECT count(*) FROM pg_views WHERE schemaname = 'public'", (0,))


@usually(50)
def roles_and_grants(server, size):
    sql = script(size, "CREATE ROLE r{n}", "GRANT SELECT ON numbers TO r{n}")
    return Trial(f"{sql}; SELECT count(*) FROM pg_roles WHERE rolname LIKE 'r%'", (size,))


@usually(20)
def temporary_tables(server, size):
    sql = script(size, "CREATE TEMP TABLE t{n} AS SELECT {n} AS n")
    return Trial(f"{sql}; SELECT n FROM t{size - 1}", (size - 1,))


@usually(1000)
def inserted_rows(server, size):
    server.execute("CREATE TABLE t (n integer, name text)")
    rows = repeat("({n}, 'name {n}')", size)
    return Trial(f"INSERT INTO t VALUES {rows}; SELECT count(*) FROM t", (size,))


@usually(100)
def prepared_statements(server, size):
    sql = script(size, "PREPARE p{n} AS SELECT max(n) + {n} FROM numbers", "EXECUTE p{n}")
    return Trial(sql, (ROW_COUNT + size - 2,))


@usually(30)
def cursors_and_savepoints(server, size):
    sql = script(size, "SAVEPOINT s{n}; DECLARE c{n} CURSOR FOR SELECT {n}", "FETCH c{n}")
    return Trial(f"BEGIN; {sql}", (size - 1,))
