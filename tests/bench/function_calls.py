"""The table behind the function benchmark: what each function is called with.

Most calls come from PostgreSQL's own list of overloads, one for each kind of first argument. The tables
here give the arguments by type, the exceptions, and the calls that the list does not have.
"""

from dataclasses import dataclass

from bench import catalog_calls
from differential.typed.kinds import KINDS, TYPES, argument_kind, literal, words
from differential.typed.signatures import ANY

# The stored columns, and how DuckDB computes each from the row's number g.
COLUMNS = {
    "i": ("integer", "1 + hash(g) % 1000"),
    "j": ("integer", "1 + hash(g + 1) % 12"),
    "big": ("bigint", "1 + hash(g + 2) % 1000000"),
    "f": ("double precision", "(1 + hash(g + 3) % 999999) / 1000001"),
    "n": ("numeric(12,2)", "1 + hash(g + 4) % 100000 / 100"),
    "b": ("boolean", "hash(g + 5) % 2 = 0"),
    "s": ("text", "'abc,' || hash(g + 6) % 100000000 || ' hello'"),
    "d": ("date", "date '1990-01-01' + (hash(g + 7) % 15000)::int"),
    "ts": ("timestamp", "timestamp '1990-01-01' + to_microseconds((hash(g + 8) % 1300000000000000)::bigint)"),
    "doc": ("text", """'{"a": ' || g || ', "b": [1, "x"]}'"""),
}

BY_TYPE = {
    "boolean": ["b"],
    "smallint": ["j::smallint"],
    "integer": ["i", "j"],
    "bigint": ["big", "j::bigint"],
    "real": ["f::real"],
    "double precision": ["f", "(f + 1)"],
    "numeric": ["n", "(n + 1)"],
    "text": ["s", "'b'::text"],
    "character varying": ["s::varchar"],
    "character": ["s::char(20)"],
    "name": ["s::name", "'b'::name"],
    "bytea": ["convert_to(s, 'UTF8')", "'b'::bytea"],
    "date": ["d", "date '2000-01-01'"],
    "time without time zone": ["ts::time"],
    "timestamp without time zone": ["ts", "timestamp '2000-01-01'"],
    "timestamp with time zone": ["ts::timestamptz", "timestamptz '2000-01-01'"],
    "interval": ["(ts - timestamp '1989-01-01')", "interval '1 day'"],
    "uuid": ["md5(s)::uuid"],
    "oid": ["i::oid"],
    "json": ["doc::json"],
    "jsonb": ["doc::jsonb", """'{"b": [1]}'::jsonb"""],
    "integer[]": ["ARRAY[i, j, 3]", "ARRAY[j]"],
    "text[]": ["ARRAY[s, 'b']", "'{b,0}'::text[]"],
    "numeric[]": ["ARRAY[n, 1]"],
    "double precision[]": ["ARRAY[f, 1]"],
    ANY: ["s", "i"],
}
assert set(TYPES) <= set(BY_TYPE)

# Arguments, by function and place, where those of the type would fail or do next to nothing. A pair of place
# and type applies to that type only.
JSON_LIST = "('[' || doc || ', 1]')"
EXCEPTIONS = {
    "acosh": {0: "(f + 1)"},
    "exp": {(0, "numeric"): "(n - trunc(n))"},
    "factorial": {0: "j::bigint"},
    "log": {(0, "numeric"): "(n + 1)"},
    "decode": {0: "md5(s)"},
    "parse_ident": {0: "('a.b' || i)"},
    "to_date": {0: "d::text"},
    "to_timestamp": {(0, "text"): "d::text"},
    "to_number": {0: "i::text"},
    "make_time": {0: "j", 1: "j"},
    "make_timestamp": {3: "j", 4: "j"},
    "make_timestamptz": {3: "j", 4: "j"},
    "array_fill": {0: "i"},
    "width_bucket": {(2, "double precision"): "0::float8", (2, "numeric"): "0.0"},
    "date_bin": {
        0: "interval '15 min'",
        (1, "timestamp without time zone"): "ts",
        (1, "timestamp with time zone"): "ts::timestamptz",
    },
    "-": {(0, "jsonb"): f"{JSON_LIST}::jsonb"},
    "timezone": {(0, "interval"): "interval '2 hours'"},
    "extract": {0: "'epoch'"},
    "date_part": {0: "'epoch'"},
    "overlay": {(2, "integer"): "2", (3, "integer"): "1"},
    **{
        f"{type}_{name}": {0: f"{JSON_LIST}::{type}"}
        for type in ("json", "jsonb")
        for name in words("array_elements array_elements_text array_length")
    },
    **{f"{type}_object": {0: "ARRAY[s, 'b']"} for type in ("json", "jsonb")},
}

ADDRESS = "('10.' || j || '.0.1')::inet"

# Calls as they are written. A second text is for PostgreSQL, which lacks the function.
WRITTEN = {
    "random": "random()",
    "jsonb_exists": "jsonb_exists(doc::jsonb, 'b')",
    "jsonb_exists_all": "jsonb_exists_all(doc::jsonb, '{a,b}')",
    "jsonb_exists_any": "jsonb_exists_any(doc::jsonb, '{c,b}')",
    "gen_random_uuid": "gen_random_uuid()",
    "clock_timestamp": "clock_timestamp()",
    "timeofday": "timeofday()",
    **{name: f"{name}({ADDRESS})" for name in words("host masklen family")},
    **{symbol: f"{ADDRESS} {symbol} '10.1/16'" for symbol in words("<<= >>=")},
    "row_to_json": "row_to_json(ROW(i, s))",
    "like_escape": "like_escape(s, '#')",
    "similar_to_escape": "similar_to_escape(s)",
    "coalesce": "coalesce(nullif(i, 5), j)",
    "greatest": "greatest(i, j)",
    "least": "least(n, i)",
    **{name: (f"{name}(s)", "s = current_user") for name in words("is_member is_account_group_member")},
    "year": ("year(d)", "extract(year FROM d)"),
    "quarter": ("quarter(d)", "extract(quarter FROM d)"),
    "month": ("month(d)", "extract(month FROM d)"),
    "day": ("day(d)", "extract(day FROM d)"),
    "dayofmonth": ("dayofmonth(d)", "extract(day FROM d)"),
    "dayofweek": ("dayofweek(d)", "extract(dow FROM d)"),
    "dayofyear": ("dayofyear(d)", "extract(doy FROM d)"),
    "weekofyear": ("weekofyear(d)", "extract(week FROM d)"),
    "hour": ("hour(ts)", "extract(hour FROM ts)"),
    "minute": ("minute(ts)", "extract(minute FROM ts)"),
    "second": ("second(ts)", "extract(second FROM ts)"),
    "date_add": ("date_add(d, i)", "d + i"),
    "dateadd": ("dateadd(d, i)", "d + i"),
    "date_sub": ("date_sub(d, i)", "d - i"),
    "datediff": ("datediff(d, date '2000-01-01')", "d - date '2000-01-01'"),
    "add_months": ("add_months(d, j)", "(d + j * interval '1 mon')::date"),
    "last_day": ("last_day(d)", "(date_trunc('month', d::timestamp) + interval '1 mon -1 day')::date"),
    "json_value": ("json_value(doc, '$.a')", "doc::json ->> 'a'"),
    "json_query": ("json_query(doc, '$.b')", "doc::json ->> 'b'"),
    "isjson": ("isjson(doc)", "json_typeof(doc::json)"),
    "try_cast": ("try_cast(i::text AS integer)", "i::text::integer"),
}
# These are the same for every row.
SESSION_FUNCTIONS = """
    current_database() current_schema() current_schemas(true) current_user session_user version() now()
    statement_timestamp() transaction_timestamp() current_date current_timestamp localtime localtimestamp
    current_time pg_client_encoding() getdatabaseencoding()
"""
WRITTEN |= {call.split("(")[0]: call for call in words(SESSION_FUNCTIONS)}
WRITTEN |= catalog_calls.written(catalog_calls.SCALARS)

# In a UTF-8 database to_ascii is always an error, in PostgreSQL too.
UNTIMED = {"to_ascii", *catalog_calls.ONCE, *catalog_calls.ACTIONS}
# The functions of a type's forms share three kernels, which those of int4 stand for.
WRITTEN |= {"int4in": "int4in(i::text::cstring)", "int4out": "int4out(i)::text", "int4send": "int4send(i)"}
TYPE_PREFIXES = """
    bool int2 int8 float4 float8 numeric_ text varchar bpchar name char bytea date_ time_ timetz_ timestamp_
    timestamptz_ interval_ uuid_ json_ jsonb_ inet_ oid xid cid tid pg_lsn_ int2vector oidvector regclass
    regtype regproc regprocedure regnamespace regrole void_ aclitem pg_node_tree_ array_ record_
"""
UNTIMED |= {prefix + suffix for prefix in words(TYPE_PREFIXES) for suffix in ("in", "out", "send")}

WRITTEN_AGGREGATES = {
    "mode": "mode() WITHIN GROUP (ORDER BY i)",
    "percentile_cont": "percentile_cont(0.5) WITHIN GROUP (ORDER BY f)",
    "percentile_disc": "percentile_disc(0.5) WITHIN GROUP (ORDER BY big)",
    "median": ("median(f)", "percentile_cont(0.5) WITHIN GROUP (ORDER BY f)"),
    "approx_count_distinct": ("approx_count_distinct(big)", "count(DISTINCT big)"),
    "count_if": ("count_if(b)", "count(*) FILTER (WHERE b)"),
    "any_value": ("any_value(s)", "min(s)"),
    "max_by": ("max_by(i, big)", "(max(ARRAY[big, i]))[2]"),
    "min_by": ("min_by(i, big)", "(min(ARRAY[big, i]))[2]"),
}
WINDOW_CALLS = words(
    "row_number() rank() dense_rank() percent_rank() cume_dist() ntile(4) lag(n) lead(n)"
    " first_value(n) last_value(n) nth_value(n,2) sum(n)"
)
RECORD_ARGUMENTS = {
    "to_record": "doc::{}",
    "to_recordset": "('[' || doc || ']')::{}",
    "populate_record": "NULL::record, doc::{}",
    "populate_recordset": "NULL::record, ('[' || doc || ']')::{}",
}
WRITTEN_SETS = {"generate_series": "generate_series(1, j % 3)"} | {
    f"{type}_{name}": f"{type}_{name}({arguments.format(type)}) r (a bigint)"
    for type in ("json", "jsonb")
    for name, arguments in RECORD_ARGUMENTS.items()
}
WRITTEN_SETS |= {
    "openjson": ("openjson(doc)", "json_each_text(doc::json)"),
    "openjson_rows": ("openjson_rows(doc, '$.b')", "json_array_elements(doc::json -> 'b')"),
}
WRITTEN_SETS |= catalog_calls.written(catalog_calls.SETS)

# Types that share their code, of which one is timed.
FAMILIES = {"smallint": "integer", "bigint": "integer", "oid": "integer", "real": "double precision"}
FAMILIES |= dict.fromkeys(["character varying", "character", "name"], "text")
FAMILIES |= dict.fromkeys(["text[]", "numeric[]", "double precision[]"], "integer[]")
FAMILIES |= {"timestamp with time zone": "timestamp without time zone"}


@dataclass
class Call:
    name: str
    label: str
    sql: str
    postgres_sql: str


def argument(signature, types, place):
    exceptions = EXCEPTIONS.get(signature.name, {})
    if written := exceptions.get((place, types[place])) or exceptions.get(place):
        return written
    kind = argument_kind(signature.name, types, place)
    if kind in KINDS and kind not in TYPES:
        return literal(KINDS[kind].ordinary[2 if kind == "exponent" else 0], kind)
    # The first argument that is not a special string varies from row to row in the most ways.
    earlier = sum(argument_kind(signature.name, types, at) == types[at] for at in range(place))
    return BY_TYPE[kind][min(earlier, len(BY_TYPE[kind]) - 1)]


def scalar_query(call):
    return f"SELECT count({call}) FROM t"


def grouped_query(call):
    return f"SELECT count(result) FROM (SELECT {call} AS result FROM t GROUP BY i) groups"


def set_query(call):
    return f"SELECT count(*) FROM t, {call}"


def overload_call(signature):
    types = [*signature.arguments, *[signature.variadic] * 2 * bool(signature.variadic)]
    call = signature.call(
        [argument(signature, types, place) for place in range(len(types))]
        or ["*"] * (signature.form == "aggregate")
    )
    sql = {"aggregate": grouped_query, "set": set_query}.get(signature.form, scalar_query)(call)
    return Call(signature.name, str(signature), sql, sql)


def representatives(signatures):
    """The plainest overload for each name and family of first value."""
    chosen = {}
    for signature in sorted(
        signatures,
        key=lambda one: (
            any(type in FAMILIES for type in one.arguments),
            len(set(one.arguments)),
            not one.variadic,
            len(one.arguments),
        ),
    ):
        values = [
            type
            for at, type in enumerate(signature.arguments)
            if argument_kind(signature.name, signature.arguments, at) == type
        ]
        chosen.setdefault((signature.name, FAMILIES.get(values[0], values[0]) if values else None), signature)
    return sorted(chosen.values(), key=str)


def written_calls(table, query):
    for name, written in table.items():
        ours, theirs = written if isinstance(written, tuple) else (written, written)
        yield Call(name, ours[:70], query(ours), query(theirs))


def calls(signatures):
    windows = {call.split("(")[0]: f"{call} OVER (PARTITION BY i ORDER BY big)" for call in WINDOW_CALLS}
    return [
        *map(overload_call, representatives(signatures)),
        *written_calls(WRITTEN, scalar_query),
        *written_calls(WRITTEN_AGGREGATES, grouped_query),
        *written_calls(WRITTEN_SETS, set_query),
        *written_calls(
            windows, lambda call: f"SELECT count(result) FROM (SELECT {call} AS result FROM t) numbered"
        ),
    ]
