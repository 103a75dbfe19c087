"""Many branches, joins, subqueries and files."""

import pyarrow as pa
import pyarrow.parquet as pq

from bench.shapes import ROW_COUNT, Trial, repeat, usually


@usually(30)
def union_branches(server, size):
    branches = repeat("SELECT n + {n} AS n FROM numbers", size, " UNION ALL ")
    return Trial(f"SELECT count(*) FROM ({branches}) AS u", (size * ROW_COUNT,))


@usually(8)
def joined_tables(server, size):
    joins = repeat("JOIN numbers t{next} ON t{next}.n = t{n}.n", size - 1, " ")
    return Trial(f"SELECT count(*) FROM numbers t0 {joins}", (ROW_COUNT,))


@usually(5)
def outer_joins(server, size):
    joins = repeat("LEFT JOIN numbers t{n} ON t{n}.n = numbers.n", size, " ")
    return Trial(f"SELECT {repeat('count(t{n}.n)', size)} FROM numbers {joins}", (ROW_COUNT,) * size)


@usually(5)
def scalar_subqueries(server, size):
    subqueries = repeat("(SELECT max(i.n + {n}) FROM numbers i WHERE i.n = o.n)", size)
    return Trial(f"SELECT {subqueries} FROM numbers o WHERE n = 0", tuple(range(size)))


@usually(20)
def common_tables(server, size):
    steps = repeat("c{next} AS (SELECT n + 1 AS n FROM c{n})", size)
    return Trial(f"WITH c0 AS (SELECT n FROM numbers), {steps} SELECT min(n) FROM c{size}", (size,))


@usually(10)
def doubling_subqueries(server, size):
    nested = "(SELECT (n + n) / 2 AS n FROM " * size + "numbers" + ") AS s" * size
    return Trial(f"SELECT count(*) FROM {nested} WHERE n > 0", (ROW_COUNT - 1,))


@usually(100)
def files(server, size):
    folder = server.data.parent / "files"
    folder.mkdir()
    for n in range(size):
        pq.write_table(pa.table({"n": [n]}), folder / f"{n}.parquet")
    return Trial(f"SELECT count(*), max(n) FROM read_files('{folder}/*.parquet')", (size, size - 1))


@usually(100)
def row_groups(server, size):
    path = server.data.parent / "groups.parquet"
    pq.write_table(pa.table({"n": range(size)}), path, row_group_size=1)
    return Trial(f"SELECT count(*), max(n) FROM read_files('{path}') WHERE n > 0", (size - 1, size - 1))
