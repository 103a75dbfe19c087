"""The pretty form of random check constraints, which Headgate derives from the plain one."""

import random

NUMBERS = ["a", "b", "n", "1", "1.5", "-3", "length(t)"]
NUMBER_FORMS = [f"(# {symbol} #)" for symbol in "+-*/%"] + [
    "abs(#)",
    "(- #)",
    "coalesce(#, #)",
    "(#)::bigint",
]
CONDITIONS = [
    "f",
    "(# > #)",
    "(# IS NULL)",
    "(v IS NOT NULL)",
    "(v IN ('x', 'y'))",
    "(t LIKE 'a(%')",
    "(a BETWEEN 1 AND #)",
    "(t || v <> '')",
    "(a IS DISTINCT FROM #)",
    "(a <> ALL (ARRAY[1, #]))",
]
CONDITION_FORMS = ["(? AND ?)", "(? OR ?)", "(NOT ?)", "(? = f)"]
DEFINITIONS = """
SELECT pg_get_constraintdef(oid), pg_get_constraintdef(oid, true) FROM pg_constraint
WHERE conrelid = 'checked'::regclass ORDER BY conname
"""


def expand(form, depth, chance):
    """Puts a number in place of each #, and a condition in place of each ?."""
    parts = []
    for letter in form:
        choices = {"#": (NUMBERS, NUMBER_FORMS), "?": (CONDITIONS, CONDITION_FORMS)}.get(letter)
        goes_deeper = depth > 0 and chance.random() < 0.7
        parts.append(expand(chance.choice(choices[goes_deeper]), depth - 1, chance) if choices else letter)
    return "".join(parts)


def test_only_postgresqls_parentheses_are_kept(headgate, postgres_database):
    chance = random.Random(1)
    checks = ", ".join(f"CHECK ({expand('?', 4, chance)})" for _ in range(300))
    postgres_database.execute(
        f"CREATE TABLE checked (a integer, b integer, n numeric, t text, v varchar(3), f boolean, {checks})"
    )
    headgate.attach("pg", postgres_database)
    with headgate.connect(dbname="pg") as connection:
        assert connection.execute(DEFINITIONS).fetchall() == postgres_database.query(DEFINITIONS)
