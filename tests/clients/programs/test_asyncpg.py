"""asyncpg, which speaks the protocol itself and only in binary, sees the same on both servers."""

import asyncio
import io
import json

import asyncpg
import pytest
from twins import ENDLESS


def compare(twins, steps):
    """`steps(pool)` is an asynchronous generator. The pool resets its one connection after each use."""

    async def run(endpoint):
        login = {"host": endpoint.host, "port": endpoint.port, "user": endpoint.user}
        login |= {"password": endpoint.password, "database": endpoint.dbname}
        async with asyncpg.create_pool(**login, min_size=1, max_size=1) as pool:
            return [observation async for observation in steps(pool)]

    twins.compare(lambda endpoint: asyncio.run(run(endpoint)))


def test_every_type_out_and_in(each):
    """The first array type starts the driver's recursive query of pg_type."""

    async def steps(pool):
        async with pool.acquire() as connection:
            statement = await connection.prepare("SELECT * FROM every_type ORDER BY id")
            for row in await statement.fetch():
                yield tuple(row)
                for attribute in statement.get_attributes():
                    echo = f"SELECT $1::{attribute.type.name}"
                    yield attribute, await connection.fetchval(echo, row[attribute.name])

    compare(each, steps)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT $1, $2 + 1, $3 || 'a', coalesce($4, 1.5) LIMIT $5",
        "SELECT id FROM every_type WHERE day > $1 AND price BETWEEN $2 AND $3 AND words LIKE $4",
        "SELECT id FROM every_type WHERE large = ANY ($1) OR token IN ($2, $3) OR instant - $4 > '1 day'",
        "INSERT INTO typed VALUES ($1, $2, $3) RETURNING *",
        "UPDATE typed SET tags = $1, n = n + $2 WHERE note = $3",
    ],
)
def test_inferred_parameter_types(each, sql):
    async def steps(pool):
        async with pool.acquire() as connection:
            await connection.execute(
                "CREATE TEMPORARY TABLE typed (n smallint, note varchar(3), tags date[])"
            )
            statement = await connection.prepare(sql)
            yield statement.get_parameters(), statement.get_attributes()

    compare(each, steps)


def test_the_pool_resets_its_connection(each):
    async def steps(pool):
        async with pool.acquire() as connection:
            await connection.execute(
                "SET TimeZone = 'Asia/Tokyo'; DECLARE held CURSOR WITH HOLD FOR SELECT 1"
            )
            yield connection.get_settings().TimeZone, connection.get_server_version().major
        yield await pool.fetchval("SHOW TimeZone")
        yield await pool.fetchval("SELECT count(*) FROM pg_cursors WHERE name = 'held'")

    compare(each, steps)


def test_cursors(each):
    async def steps(pool):
        yield await pool.fetchval("SELECT n FROM numbers ORDER BY n DESC")
        async with pool.acquire() as connection, connection.transaction(isolation="repeatable_read"):
            cursor = await connection.cursor("SELECT * FROM numbers WHERE n > $1 ORDER BY n", 10)
            yield await cursor.fetch(2), await cursor.forward(3000)
            yield sum([row["n"] async for row in connection.cursor("TABLE numbers", prefetch=700)])
            yield await cursor.fetchrow()

    compare(each, steps)


def test_bulk_loading(each):
    async def steps(pool):
        async with pool.acquire() as connection:
            await connection.execute("CREATE TEMPORARY TABLE loaded AS TABLE every_type LIMIT 0")
            records = await connection.fetch("TABLE every_type")
            yield await connection.copy_records_to_table("loaded", records=records)
            await connection.executemany("INSERT INTO loaded (id) VALUES ($1)", [[n] for n in range(4, 9)])
            output = io.BytesIO()
            sql = "SELECT * FROM loaded WHERE id <> $1 ORDER BY id"
            yield await connection.copy_from_query(sql, 5, output=output, format="csv"), output.getvalue()

    compare(each, steps)


def test_a_codec_for_a_type_found_by_name(each):
    async def steps(pool):
        async with pool.acquire() as connection:
            await connection.set_type_codec(
                "json", encoder=json.dumps, decoder=json.loads, schema="pg_catalog"
            )
            yield await connection.fetchval("SELECT $1::json -> 'a'", {"a": [1, None]})
            yield await connection.fetchval("SELECT ROW(1, 'a'::text, 2.5)")

    compare(each, steps)


def test_a_timeout_cancels_the_query(each):
    async def steps(pool):
        async with pool.acquire() as connection:
            with pytest.raises(TimeoutError):
                await connection.fetch(ENDLESS, timeout=0.2)
            yield await connection.fetchval("SELECT count(*) FROM numbers")

    compare(each, steps)
