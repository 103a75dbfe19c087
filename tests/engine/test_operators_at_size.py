"""Joins, groupings and sorts over enough rows to reach every table form, compared with PostgreSQL.

The operators choose their data structures from the values that they meet, so each column is built to push
them into another one: narrow and wide ranges, ranges that grow, nulls, long strings, NaN, numbers beyond
128 bits.
"""

import io
import time

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest

from harness.headgate import HeadgateServer
from harness.paired import assert_same

ROWS = 400_000

# Name, its type in the file, and how PostgreSQL computes it from the row's number g.
STORED = [
    ("id", pa.int32(), "g"),
    ("tiny", pa.int16(), "(g % 3)::smallint"),
    ("small", pa.int32(), "nullif(abs(hashint4(g)) % 200, 7) - 100"),
    ("clustered", pa.int64(), "(g / 3)::bigint * 5"),
    ("falling", pa.int32(), "(400000 - g) / 2 * 7"),
    ("sparse", pa.int64(), "hashint8extended(g % 300000, 1)"),
    ("late_null", pa.int32(), "CASE WHEN g < 350000 OR g % 5 > 0 THEN g % 1000 END"),
    ("flag", pa.bool_(), "nullif(g % 5, 0) > 2"),
    ("label", pa.string(), "(ARRAY['red', 'a rather long shade of green', '', 'blüe', NULL])[1 + g % 5]"),
    ("word", pa.string(), "'a shared prefix, and then ' || md5((g % 150000)::text)"),
    ("code", pa.string(), "nullif(left(md5(g::text), 1 + g % 4), 'a')"),
    ("price", pa.decimal128(12, 2), "((hashint4(g) % 50000) / 100.0)::numeric(12, 2)"),
    ("huge", pa.decimal128(38, 2), "((g % 9 + 1) * 1e35 + g % 4)::numeric(38, 2)"),
    ("day", pa.date32(), "date '1990-01-01' + abs(hashint4(g + 1)) % 9000"),
    (
        "real_text",
        pa.string(),
        "(ARRAY['NaN', '-0', '0', 'Infinity', NULL, (g % 700 / 8.0)::text])[1 + g % 6]",
    ),
    ("loose_text", pa.string(), "CASE WHEN g % 11 = 0 THEN 'NaN' ELSE round(g % 500 / 4, g % 3)::text END"),
    ("odd_text", pa.string(), "CASE WHEN g > 390000 AND g % 7 = 0 THEN 'NaN' ELSE (g % 900)::text END"),
]

VIEW = """
    CREATE VIEW t AS
    SELECT *, real_text::float8 AS measure, loose_text::numeric AS loose, odd_text::numeric(8, 1) AS odd,
           (id % 50) * interval '1 day' + (id % 3) * interval '1 mon' AS span, code::char(4) AS padded
    FROM stored
"""

# Equal values of these types can print differently, and which of them stands for a group is not defined.
SHOWN = {"measure": "measure + 0.0::float8", "loose": "round(loose, 2)", "span": "extract(epoch FROM span)"}

KEYS = [
    *(
        "tiny",
        "small",
        "clustered",
        "falling",
        "sparse",
        "late_null",
        "flag",
        "label",
        "word",
        "code",
        "price",
    ),
    *("huge", "day", "measure", "loose", "odd", "span", "padded"),
    *("tiny, label", "small, day", "sparse, clustered", "word, small", "code, price, flag", "odd, label"),
]


@pytest.fixture(scope="module")
def databases(postgres, tmp_path_factory):
    directory = tmp_path_factory.mktemp("engine")
    oracle = postgres.create_database()
    columns = ", ".join(f"{expression} AS {name}" for name, _, expression in STORED)
    oracle.execute(
        f"CREATE TABLE stored AS SELECT {columns} FROM generate_series(1, {ROWS}) g", "ANALYZE", VIEW
    )
    with (
        oracle.connect() as connection,
        connection.cursor().copy("COPY stored TO STDOUT (FORMAT csv)") as copy,
    ):
        text = b"".join(bytes(part) for part in copy)
    table = pyarrow.csv.read_csv(
        io.BytesIO(text),
        read_options=pyarrow.csv.ReadOptions(column_names=[name for name, _, _ in STORED]),
        convert_options=pyarrow.csv.ConvertOptions(
            column_types={name: kind for name, kind, _ in STORED},
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
            true_values=["t"],
            false_values=["f"],
        ),
    )
    pyarrow.parquet.write_table(table, directory / "stored.parquet", row_group_size=50_000)
    with HeadgateServer(directory, "--threads", "3") as server:
        server.add_parquet_table("stored", directory / "stored.parquet")
        server.execute(VIEW)
        yield server, oracle
    postgres.drop_database(oracle)


@pytest.mark.parametrize("keys", KEYS)
def test_group_by(databases, keys):
    shown = ", ".join(SHOWN.get(key, key) for key in keys.split(", "))
    assert_same(
        databases,
        f"""SELECT {shown}, count(*), count(small), sum(price), min(id), max(code),
                   sum(id) FILTER (WHERE flag)
            FROM t GROUP BY {keys} HAVING min(id) % 7 < 3 ORDER BY min(id)""",
    )


@pytest.mark.parametrize("grouping", ["", "GROUP BY tiny ORDER BY tiny", "GROUP BY small ORDER BY small"])
def test_aggregates(databases, grouping):
    assert_same(
        databases,
        f"""SELECT sum(sparse), avg(sparse), sum(huge), avg(huge), sum(huge * huge), min(huge),
                   max(-huge), sum(tiny), avg(price), sum(loose) FILTER (WHERE loose < 'NaN'),
                   sum(loose), max(odd), min(odd), sum(odd), max(measure),
                   sum(measure) FILTER (WHERE measure < 1000), min(word), max(label), min(padded),
                   min(day), max(day), sum(span), avg(span), bool_and(flag), bool_or(flag),
                   sum(CASE WHEN flag THEN price ELSE 0 END), count(DISTINCT code)
            FROM t {grouping}""",
    )


@pytest.mark.parametrize("keys", KEYS)
@pytest.mark.parametrize("direction", ["", "DESC NULLS LAST"])
def test_order_by(databases, keys, direction):
    order = ", ".join(f"{key} {direction}" for key in keys.split(", "))
    assert_same(databases, f"SELECT id FROM t WHERE id % 4 = 0 ORDER BY {order}, id", spill_threshold=500_000)


@pytest.mark.parametrize(
    "order", ["small", "small DESC", "label NULLS FIRST, day DESC", "measure DESC", "odd DESC"]
)
@pytest.mark.parametrize("window", ["LIMIT 7", "LIMIT 3000 OFFSET 2500"])
def test_top_n(databases, order, window):
    assert_same(
        databases, f"SELECT id, word FROM t ORDER BY {order}, id DESC {window}", spill_threshold=100_000
    )


@pytest.mark.parametrize("direction", ["", "DESC", "NULLS FIRST", "DESC NULLS LAST"])
@pytest.mark.parametrize("key", ["falling", "late_null", "price", "code"])
def test_top_n_of_whole_rows(databases, key, direction):
    for rows in "stored", "stored WHERE label LIKE '%long%' AND id % 1000 = 1":
        assert_same(
            databases, f"SELECT *, id + 1 FROM {rows} ORDER BY {key} {direction}, sparse, id LIMIT 9 OFFSET 2"
        )


@pytest.mark.parametrize("kind", ["INNER", "LEFT", "RIGHT"])
def test_top_n_above_a_join(databases, kind):
    assert_same(
        databases,
        f"""SELECT id, g FROM stored {kind} JOIN generate_series(-3, 400000, 997) g ON id = g
            ORDER BY falling NULLS FIRST, id, g LIMIT 8""",
    )


def test_top_n_skips_the_row_groups_that_cannot_win(databases):
    plan = databases[0].query("EXPLAIN ANALYZE SELECT id FROM stored ORDER BY falling LIMIT 5")
    (rows_read,) = (int(line.split()[-1]) for (line,) in plan if "Rows Read" in line)
    assert rows_read < ROWS / 2


def test_a_sorted_common_table_is_read_in_order(databases):
    assert_same(
        databases, "WITH kept AS MATERIALIZED (SELECT id FROM t ORDER BY day, id) SELECT id FROM kept"
    )


CONDITIONS = [
    "a.id = b.id",
    "a.clustered = b.falling",
    "a.sparse = b.sparse",
    "a.word = b.word",
    "a.small = b.small AND a.day = b.day",
    "a.small IS NOT DISTINCT FROM b.small AND a.day = b.day",
    "a.code IS NOT DISTINCT FROM b.code AND a.late_null = b.late_null",
    "a.price = b.odd AND a.late_null = b.late_null",
    "a.loose = b.price AND a.day = b.day",
    "a.odd = b.odd AND a.day = b.day",
    "a.measure = b.measure AND a.day = b.day AND a.span = b.span",
    "a.clustered = b.clustered AND a.label <> b.label",
]
LEFT = "(SELECT * FROM t WHERE id % 3 = 0) a"
RIGHT = "(SELECT * FROM t WHERE id % 10 = 0) b"


@pytest.mark.parametrize("condition", CONDITIONS)
@pytest.mark.parametrize("kind", ["INNER", "LEFT", "RIGHT", "FULL"])
def test_join(databases, kind, condition):
    assert_same(
        databases,
        f"""SELECT count(*), count(a.id), count(b.id), sum(a.id::bigint * b.id), sum(a.price), sum(b.price),
                   max(a.code || b.code), min(b.word)
            FROM {LEFT} {kind} JOIN {RIGHT} ON {condition}""",
    )


@pytest.mark.parametrize("condition", [*CONDITIONS, "a.tiny = b.tiny", "a.label = b.label"])
@pytest.mark.parametrize("test", ["EXISTS", "NOT EXISTS"])
@pytest.mark.parametrize(
    ("outer", "inner"), [(LEFT, RIGHT), (RIGHT, LEFT)], ids=["large_outer", "small_outer"]
)
def test_exists(databases, outer, inner, test, condition):
    assert_same(
        databases,
        f"SELECT count(*), sum(id) FROM {outer} WHERE {test} (SELECT FROM {inner} WHERE {condition})",
    )


@pytest.mark.parametrize("column", ["small", "late_null", "word", "code", "loose"])
@pytest.mark.parametrize("rows", ["id < 1", "id < 90", "id > 399900"])
def test_in_with_nulls(databases, column, rows):
    assert_same(
        databases,
        f"""SELECT {column} IN (SELECT {column} FROM t WHERE {rows}) AS found, count(*)
            FROM t GROUP BY 1 ORDER BY 1""",
    )


def test_join_without_keys(databases):
    assert_same(
        databases,
        """SELECT count(*), sum(a.id), count(b.id)
           FROM (SELECT * FROM t WHERE id <= 3000) a LEFT JOIN (SELECT * FROM t WHERE id <= 2500) b
           ON a.small > b.small + 150""",
    )


def test_functions_of_a_dictionary_fail_only_for_live_rows(databases):
    assert_same(
        databases,
        """SELECT sum(10 / length(label)) FILTER (WHERE label <> ''), count(nullif(upper(label), 'RED')),
                  count(*) FILTER (WHERE coalesce(label, 'none') IN ('none', 'red'))
           FROM t""",
    )


@pytest.mark.parametrize("test", ["EXISTS", "NOT EXISTS"])
@pytest.mark.parametrize(("outer", "inner"), [("id > 0", "id <= 100000"), ("id <= 100000", "id > 0")])
@pytest.mark.parametrize(
    "condition",
    [
        "a.label = b.label",
        "a.tiny = b.tiny AND a.id % 7 <> b.id % 5",
        "a.label = b.label AND a.tiny <> b.tiny",
    ],
)
def test_exists_with_many_equal_keys_does_not_try_every_pair(databases, condition, outer, inner, test):
    """Each row's answer depends only on a few small values, so PostgreSQL can be asked with one of each."""
    server, oracle = databases
    query = (
        f"SELECT count(*), sum(id) FROM t a WHERE {outer} AND {test} (SELECT FROM {{}} b WHERE {condition})"
    )
    samples = f"(SELECT DISTINCT label, tiny, id % 5 AS id FROM t WHERE {inner})"
    started = time.monotonic()
    actual = server.query_text(query.format(f"(SELECT * FROM t WHERE {inner})"))
    elapsed = time.monotonic() - started
    assert actual == oracle.query_text(query.format(samples))
    assert elapsed < 3
