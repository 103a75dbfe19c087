"""Gives every table a row filter and masks, and leaves the oracle only what they let through.

The hidden rows are those whose id is a multiple of three. Queries draw on traps, which are expressions that
fail for just those rows, so a query that meets one of them has an error that the oracle's lacks.
"""

from federation.generated.tables import ROW_COUNTS
from harness.endpoint import Endpoint

TRAPS = (
    ("({0}.k * ({0}.id % 3) / ({0}.id % 3))", "small"),
    ("(2 / ({0}.id % 3))", "small"),
    ("(repeat('hidden', ({0}.id % 3 = 0)::int) || ({0}.id % 5)::text)::int", "small"),
    ("(2 / ({0}.id % 3) = 1)", "boolean"),
    ("(chr(({0}.id % 3)::int * 48))", "text"),
)
# Each keeps the same rows.
FILTERS = [
    "n % 3 <> 0",
    "is_member('readers') AND n % 3 IN (1, 2) OR current_user = 'nobody'",
    "EXISTS (SELECT FROM main.public.remainders WHERE remainder = n % 3)",
    "n % 3 IN (SELECT remainder FROM main.public.remainders)",
    "NOT EXISTS (SELECT FROM main.public.remainders WHERE remainder = n % 3 + 1 AND remainder = 1)",
    "(SELECT count(*) FROM main.public.remainders WHERE remainder <= n % 3) > 0",
]
# By column: the type of the parameter `v`, and the bodies to choose from.
MASKS = {
    "k": ("bigint", ["v % 4", "(SELECT max(remainder) FROM main.public.remainders WHERE remainder <= v)"]),
    "plain": ("text", ["left(v, 1) || '*'", "CASE WHEN n % 2 = 0 THEN v END"]),
    "i8": ("bigint", ["NULL::bigint", "7::bigint", "CASE WHEN is_member('readers') THEN v END"]),
    "s": ("text", ["coalesce(v, 'none')", "'***'::text"]),
}


def in_oracle(body, column):
    """The body as an expression over the oracle's table."""
    body = body.replace("main.public.", "").replace("is_member('readers')", "true")
    return f"(SELECT {body} FROM (SELECT id AS n, {column} AS v) arguments)"


def guard_table(random, session, oracle, catalog, table):
    name, copy = catalog.prefix + table, f"{catalog.name}_{table}"
    session.execute(f"CREATE FUNCTION {copy}_filter(n bigint) RETURN {random.choice(FILTERS)}")
    session.execute(f"ALTER TABLE {name} SET ROW FILTER {copy}_filter ON (id)")
    oracle.execute(f"DELETE FROM {copy} WHERE id % 3 = 0")
    for column in catalog.columns:
        if column.name in MASKS and random.random() < 0.5:
            type, bodies = MASKS[column.name]
            body, function = random.choice(bodies), f"{copy}_{column.name}"
            session.execute(f"CREATE FUNCTION {function}(v {type}, n bigint) RETURN {body}")
            session.execute(f"ALTER TABLE {name} ALTER {column.name} SET MASK {function} USING COLUMNS (id)")
            if column.type.startswith("varchar"):
                oracle.execute(f"ALTER TABLE {copy} ALTER {column.name} TYPE varchar")
            oracle.execute(f"UPDATE {copy} SET {column.name} = {in_oracle(body, column.name)}")


def guard_catalogs(random, headgate, oracle, catalogs):
    """Gives the endpoint of a user who may read them all."""
    remainders = "CREATE VIEW remainders (remainder) AS VALUES (1), (2)"
    oracle.execute(remainders)
    with headgate.connect() as session:
        session.execute(remainders)
        session.execute("CREATE ROLE readers; CREATE USER reader PASSWORD 'password-of-it' IN ROLE readers")
        for catalog in catalogs:
            session.execute(f"GRANT USE CATALOG, USE SCHEMA, SELECT ON CATALOG {catalog.name} TO readers")
            catalog.traps = TRAPS
            for table in ROW_COUNTS:
                guard_table(random, session, oracle, catalog, table)
    return Endpoint(headgate.port, "reader", "password-of-it", headgate.dbname)
