"""Long lists and long expressions."""

from bench.shapes import ROW_COUNT, Trial, repeat, usually
from harness.sqlite import SqliteDatabase


@usually(1000)
def in_list(server, size):
    values = ", ".join(str(3 * n) for n in range(size))
    return Trial(f"SELECT count(*) FROM numbers WHERE n IN ({values})", (len(range(0, ROW_COUNT, 3)),))


@usually(500)
def in_list_of_rows(server, size):
    return Trial(
        f"SELECT count(*) FROM numbers WHERE (n, n + 1) IN ({repeat('({n}, {next})', size)})", (ROW_COUNT,)
    )


@usually(1000)
def in_list_at_source(server, size):
    source = SqliteDatabase(server.data.parent / "source.db")
    source.execute("CREATE TABLE words (word text)", "INSERT INTO words VALUES ('w1'), ('other')")
    server.attach("lite", source)
    words = repeat("'w{n}'", size)
    return Trial(f"SELECT count(*) FROM lite.main.words WHERE word NOT IN ({words})", (1,))


@usually(500)
def parameters(server, size):
    sql = f"SELECT count(*) FROM numbers WHERE n IN ({repeat('%s', size)})"
    return Trial(sql, (ROW_COUNT,), list(range(size)))


@usually(1000)
def values_rows(server, size):
    rows = repeat("({n}, 'name {n}')", size)
    return Trial(f"SELECT count(DISTINCT b), max(a) FROM (VALUES {rows}) AS v (a, b)", (size, size - 1))


@usually(100)
def case_arms(server, size):
    arms = repeat("WHEN n = {n} THEN {next}", size, " ")
    return Trial(f"SELECT max(CASE {arms} END) FROM numbers", (min(size, ROW_COUNT),))


@usually(100)
def or_chain(server, size):
    terms = repeat("(n = {n} AND n + 1 = {next})", size, " OR ")
    return Trial(f"SELECT count(*) FROM numbers WHERE {terms}", (min(size, ROW_COUNT),))


@usually(20)
def patterns(server, size):
    terms = repeat("'v' || n ~ '^v{n}$'", size, " OR ")
    return Trial(f"SELECT count(*) FROM numbers WHERE {terms}", (min(size, ROW_COUNT),))


@usually(15)
def concatenation(server, size):
    parts = repeat("n || ', '", size, " || ")
    return Trial(f"SELECT max(length({parts})) FROM numbers", (size * len("99, "),))


@usually(10)
def nested_nullifs(server, size):
    value = "nullif(" * size + "n" + repeat(", {next})", size, "")
    return Trial(f"SELECT count({value}) FROM numbers", (max(ROW_COUNT - size, 1),))
