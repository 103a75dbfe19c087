"""Many columns, aggregates, windows and grouping sets."""

from bench.shapes import ROW_COUNT, Trial, repeat, usually, write_table


def write_wide_table(server, size):
    write_table(server, "wide", {f"c{n}": [n] for n in range(size)})


@usually(100)
def select_columns(server, size):
    columns = repeat("n + {n} AS c{n}", size)
    return Trial(f"SELECT {columns} FROM numbers ORDER BY n LIMIT 1", tuple(range(size)))


@usually(100)
def table_columns(server, size):
    write_wide_table(server, size)
    return Trial(f"SELECT {repeat('c{n}', size)} FROM wide", tuple(range(size)))


@usually(50)
def sorted_columns(server, size):
    write_wide_table(server, size)
    return Trial(f"SELECT DISTINCT * FROM wide ORDER BY {repeat('c{n}', size)}", tuple(range(size)))


@usually(20)
def joined_columns(server, size):
    write_wide_table(server, size)
    return Trial("SELECT * FROM wide a NATURAL JOIN wide b", tuple(range(size)))


@usually(16)
def checked_columns(server, size):
    columns = repeat("c{n} integer DEFAULT {n} CHECK (c{n} >= 0)", size)
    sql = f"CREATE TABLE t ({columns}); INSERT INTO t DEFAULT VALUES; SELECT * FROM t"
    return Trial(sql, tuple(range(size)))


@usually(100)
def aggregates(server, size):
    return Trial(f"SELECT {repeat('min(n + {n})', size)} FROM numbers", tuple(range(size)))


@usually(10)
def distinct_aggregates(server, size):
    write_wide_table(server, size)
    return Trial(f"SELECT {repeat('sum(DISTINCT c{n})', size)} FROM wide", tuple(range(size)))


@usually(7)
def windows(server, size):
    calls = repeat("count(*) OVER (PARTITION BY n / {next})", size)
    sizes = tuple(min(n + 1, ROW_COUNT) for n in range(size))
    return Trial(f"SELECT {calls} FROM numbers ORDER BY n LIMIT 1", sizes)


@usually(40)
def grouping_sets(server, size):
    keys = [f"n + {bit}" for bit in range(12)]
    sets = ", ".join(
        f"({', '.join(key for bit, key in enumerate(keys) if n >> bit & 1)})" for n in range(1, size + 1)
    )
    grouped = f"SELECT count(*) FROM numbers GROUP BY GROUPING SETS ({sets})"
    return Trial(f"SELECT count(*) FROM ({grouped}) AS g", (size * ROW_COUNT,))


@usually(3)
def cube_aggregates(server, size):
    calls, keys = repeat("max(n + {n}) AS m{n}", size), repeat("n / {next}", 12)
    cube = f"SELECT {calls} FROM numbers WHERE n = 0 GROUP BY CUBE ({keys})"
    return Trial(
        f"SELECT {repeat('sum(m{n})', size)} FROM ({cube}) AS c", tuple(4096 * n for n in range(size))
    )
