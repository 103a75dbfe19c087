"""Makes a query of SQLsmith's into one that has a single right answer, and compares that with PostgreSQL's.

SQLsmith's tiny samples leave most of its queries no rows, and its only constants are integers and nulls. So
the variant also reads whole tables, and has values in place of most nulls.
"""

import re
from collections import Counter

from differential.typed.kinds import TYPES, words
from differential.typed.statement import ask
from fuzz.sqlsmith.tables import RARE_TYPES
from harness.headgate import quote

# The kinds of TYPES, by the names that SQLsmith has for them.
ALIASES = {"bool": "boolean", "int2": "smallint", "int4": "integer", "int8": "bigint", "float4": "real"}
ALIASES |= {"float8": "double precision", "varchar": "character varying", "bpchar": "character"}
ALIASES |= {"time": "time without time zone", "timestamp": "timestamp without time zone", "cstring": "text"}
ALIASES |= {"timestamptz": "timestamp with time zone", "_int4": "integer[]", "_text": "text[]"}
LITERALS = {name: kind.ordinary * 2 + kind.extreme for name, kind in TYPES.items()} | RARE_TYPES
LITERALS |= {"tid": ["(0,1)", "(7,2)"], "aclitem": ["=r/pg_monitor"]}
LITERALS |= dict.fromkeys(["int2vector", "oidvector"], ["", "1 2", "23"])
LITERALS |= dict.fromkeys(words("xid cid regclass regproc regprocedure regnamespace regrole"), ["1", "2"])
RESULT_TYPES = """SELECT proname, quote_ident(typname) FROM pg_proc JOIN pg_type t ON t.oid = prorettype
    WHERE pronargs = 0 AND provolatile <> 'i'"""
# These tell of the server or the session, or depend on the order of rows.
OPEN_FUNCTIONS = re.compile(
    r"\.(_?pg_\w+|has_\w+|to_reg\w+|\w+_description|\w*acl\w*|row_security_active|current_\w+|set_config"
    r"|format_type|oidvectortypes|age|\w+_agg|regr_\w+|corr|covar_\w+|stddev\w*|var_\w+|variance"
    r"|reg\w+in) ?\("
)
MOST_ROWS = 500
ERRORS_OF_DATA = ("21", "22", "53200", "54", "57014")


def is_query(sql):
    return sql.lower().startswith(("select", "with"))


def make_variant(sql, random, result_types):
    def constant(type):
        name = type if type in LITERALS else type.strip('"')
        texts = LITERALS.get(ALIASES.get(name, name))
        return f"cast({quote(random.choice(texts)) if texts and random.random() < 0.9 else 'null'} as {type})"

    def call(found):
        return constant(result_types[found[1]]) if found[1] in result_types else found[0]

    sql = re.sub(r"tablesample \w+ \([\d.]+\)|limit \d+\b(?! offset)", "", sql)
    sql = sql.replace(" limit 1 offset", " order by id limit 1 offset")
    sql = re.sub(r"cast\(null as (\S+?)\)", lambda found: constant(found[1]), sql)
    sql += f" limit {MOST_ROWS}" if is_query(sql) else ""
    return re.sub(r"pg_catalog\.(\w+)\(\)", call, sql)


def in_oracle(sql):
    return re.sub(r"\b((pg\.)?public|my\.test_\d+|lite\.main|pg_temp_\d+)\.", "", sql)


def cells(row):
    """Of the body of a DataRow."""
    at = 2
    while at < len(row):
        length = int.from_bytes(row[at : at + 4], "big", signed=True)
        yield None if length < 0 else row[at + 4 : at + 4 + length].decode()
        at += 4 + max(length, 0)


def plain(text):
    """Which of two equal values stands for both is open, and so are the last digits of a sum of floats."""
    is_number = text is not None and re.fullmatch(r"-?\d+(\.\d+)?(e[-+]\d+)?", text)
    return f"{float(text) + 0.0:.6g}" if is_number and not re.fullmatch(r"-?[1-9]\d{6,}", text) else text


def difference(sql, outcome, oracle):
    """A text that starts with the kind of difference; "" if they agree; None if the answer is open."""
    rows = [body for kind, body in outcome.replies if kind == "D"]
    is_open = not is_query(sql) or OPEN_FUNCTIONS.search(sql) or len(rows) == MOST_ROWS
    if is_open or (outcome.sqlstate or "").startswith(("0A", *ERRORS_OF_DATA)):
        return None
    theirs = ask(oracle, in_oracle(sql))
    if theirs.sqlstate:
        return None
    if outcome.sqlstate:
        return f"{outcome.kind()}: PostgreSQL has an answer, and Headgate {outcome}"
    our_rows = Counter(tuple(map(plain, cells(body))) for body in rows)
    their_rows = Counter(tuple(map(plain, row)) for row in theirs.rows)
    if our_rows == their_rows:
        return ""
    ours_only, theirs_only = list(our_rows - their_rows)[:3], list(their_rows - our_rows)[:3]
    return f"other rows: only Headgate has {ours_only}, and only PostgreSQL {theirs_only}"
