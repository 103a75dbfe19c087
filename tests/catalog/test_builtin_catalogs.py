"""What pg_catalog says about itself and about the built-in types and functions, against PostgreSQL's."""

import pytest

RELATIONS = """
SELECT n.nspname, c.relname, c.relkind::text, CASE WHEN c.oid < 10000 THEN c.oid END,
       a.attnum, a.attname, a.atttypid, a.attnotnull
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0
WHERE n.nspname IN ('pg_catalog', 'information_schema') AND c.relkind IN ('r', 'v') AND c.relname !~ '^_'
"""
# Domains appear as their base types, and the planner's private types as text.
SHOWN_AS = """
SELECT oid, typbasetype FROM pg_type WHERE typtype = 'd'
UNION ALL SELECT oid, 'text'::regtype FROM pg_type WHERE typname IN ('pg_ndistinct', 'pg_dependencies',
    'pg_mcv_list')
UNION ALL SELECT oid, 'text[]'::regtype FROM pg_type WHERE typname IN ('anyarray', '_pg_statistic')
"""
TYPES = """
SELECT oid, typname, format_type(oid, NULL), format_type(oid, -1), typnamespace, typlen, typbyval, typtype,
       typcategory, typispreferred, typisdefined, typdelim, typrelid, typelem, typarray,
       typinput, typoutput, typreceive, typsend, typmodin, typmodout, typinput::oid, typreceive::oid,
       typinput::oid::regprocedure, typreceive::oid::regprocedure,
       typalign, typstorage, typnotnull, typbasetype, typtypmod, typndims, typcollation, typdefault
FROM pg_type WHERE oid < 10000
"""
ROUTINES = """
SELECT oid::regprocedure::text, prorettype, prokind, proretset, provariadic, pronargdefaults
FROM pg_proc WHERE pronamespace IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace)
-- Headgate lacks the result types of these, and gives text or bigint.
AND proname NOT IN ('pg_current_snapshot', 'txid_current_snapshot', 'pg_current_xact_id')
"""


@pytest.fixture(scope="module")
def oracle(postgres):
    database = postgres.create_database()
    yield database
    postgres.drop_database(database)


def test_every_relation_has_postgresqls_columns(module_headgate, oracle):
    shown_as = dict(oracle.query(SHOWN_AS))
    expected = {(*row[:6], shown_as.get(row[6], row[6]), row[7]) for row in oracle.query(RELATIONS)}
    databricks = {"catalog_privileges", "schema_privileges", "row_filters", "column_masks"}
    assert {row for row in module_headgate.query(RELATIONS) if row[1] not in databricks} == expected


def test_every_relation_gives_the_columns_that_it_lists(module_headgate):
    listed = {}
    for schema, relation, _, _, _, column, type_oid, _ in sorted(module_headgate.query(RELATIONS)):
        listed.setdefault(f"{schema}.{relation}", []).append((column, type_oid))
    assert len(listed) > 200
    with module_headgate.connect() as connection:
        for relation, columns in listed.items():
            description = connection.execute(f"SELECT * FROM {relation}").description
            assert [(column.name, column.type_code) for column in description] == columns, relation


def test_types_are_described_as_postgresql_describes_them(module_headgate, oracle):
    ours = {row[0]: row for row in module_headgate.query_text(TYPES)}
    assert len(ours) > 80
    assert ours == {row[0]: row for row in oracle.query_text(TYPES) if row[0] in ours}


def test_functions_that_postgresql_has_are_described_alike(module_headgate, oracle):
    ours = {row[0]: row for row in module_headgate.query_text(ROUTINES)}
    theirs = {row[0]: row for row in oracle.query_text(ROUTINES)}
    shared = ours.keys() & theirs.keys()
    assert len(shared) > 800
    assert [ours[name] for name in sorted(shared) if ours[name] != theirs[name]] == []


def test_comparisons_are_postgresqls(module_headgate, oracle):
    sql = """
        SELECT oprname, oprleft::regtype, oprnegate <> 0
        FROM pg_operator WHERE oprname IN ('=', '<>', '<', '<=', '>', '>=') AND oprleft = oprright
        AND oprleft::regtype::text IN ('xid', 'cid', 'aclitem', 'tid', 'json', 'integer', 'anyarray')"""
    assert sorted(module_headgate.query_text(sql)) == sorted(oracle.query_text(sql))


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT oid, amname, amtype FROM pg_am",
        "SELECT * FROM pg_collation WHERE oid < 1000",
        "SELECT * FROM pg_tablespace",
        "SELECT oid, lanname, lanispl, lanpltrusted FROM pg_language WHERE lanname IN ('internal', 'sql')",
        "SELECT * FROM pg_get_keywords()",
        "SELECT * FROM pg_timezone_names WHERE name ~ '^(Europe|America|Australia|Etc)/'",
        "SELECT * FROM pg_timezone_abbrevs WHERE abbrev IN ('CET', 'CEST', 'PDT', 'UTC', 'IST', 'SGT')",
        "SELECT abbrev, is_dst FROM pg_timezone_abbrevs WHERE abbrev <> 'MSK'",
        "SELECT n, pg_encoding_to_char(n), pg_encoding_max_length(n), "
        "pg_char_to_encoding(pg_encoding_to_char(n)) "
        "FROM generate_series(-1, 42) n",
    ],
)
def test_fixed_lists_are_postgresqls(module_headgate, oracle, sql):
    assert sorted(module_headgate.query_text(sql), key=str) == sorted(oracle.query_text(sql), key=str)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT oid FROM (SELECT oid FROM pg_type UNION ALL SELECT oid FROM pg_proc UNION ALL "
        "SELECT oid FROM pg_operator UNION ALL SELECT oid FROM pg_cast UNION ALL SELECT oid FROM pg_opclass "
        "UNION ALL SELECT oid FROM pg_class) every GROUP BY oid HAVING count(*) > 1",
        "SELECT oid::regprocedure::text FROM pg_proc GROUP BY 1 HAVING count(*) > 1",
        "SELECT oid FROM pg_proc WHERE oid::regprocedure::text::regprocedure <> oid",
        "SELECT oid FROM pg_type WHERE format_type(oid, NULL)::regtype <> oid",
        "SELECT typname FROM pg_type, unnest(ARRAY[typinput, typoutput, typreceive, typsend, typmodin, "
        "typmodout, "
        "typsubscript]::oid[]) f WHERE f <> 0 AND f NOT IN (SELECT oid FROM pg_proc)",
        "SELECT proname FROM pg_proc, unnest(coalesce(proallargtypes, proargtypes::oid[]) || prorettype) t "
        "WHERE t NOT IN (SELECT oid FROM pg_type)",
        "SELECT typname FROM pg_type WHERE typarray <> 0 AND (typarray, oid) NOT IN (SELECT oid, "
        "typelem FROM pg_type)",
        "SELECT relname FROM pg_class c WHERE reltype NOT IN (SELECT oid "
        "FROM pg_type WHERE typrelid = c.oid)",
        "SELECT proname FROM pg_proc WHERE (prokind = 'a') <> (oid IN (SELECT aggfnoid FROM pg_aggregate))",
    ],
)
def test_the_catalogs_agree_with_each_other(module_headgate, sql):
    assert module_headgate.query(sql) == []
