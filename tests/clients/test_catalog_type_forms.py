"""The binary forms of the catalogs' types, timetz and inet, against PostgreSQL."""

import struct

import psycopg
import pytest

VALUES = {
    '"char"': ["r", "", "\\303"],
    "xid": ["4294967295"],
    "cid": ["7"],
    "tid": ["(4294967295,65535)", "(1,2)"],
    "pg_lsn": ["FFFFFFFF/1"],
    "void": [""],
    "int2vector": ["1 -2 3", ""],
    "oidvector": ["4294967295 25", ""],
    "int2vector[]": ['{"1 2",3}'],
    "regclass": ["2000000000", "-"],
    "regtype[]": ["{23,25}"],
    "timetz": ["24:00-15:59", "00:00:00.000001+05:30"],
    "inet": ["10.1.2.3/8", "::1", "2001:db8::/32"],
    "inet[]": ["{1.2.3.4,NULL}"],
}


def echo_binary(server, oid, binary):
    """Sends a parameter in binary. Gives it back in binary beside its text, or gives the error."""
    with server.connect() as connection:
        result = connection.pgconn.exec_params(b"SELECT $1, $1::text", [binary], [oid], [1], result_format=1)
    fields = psycopg.pq.DiagnosticField
    return result.error_field(fields.SQLSTATE) or (result.get_value(0, 0), result.get_value(0, 1))


@pytest.mark.parametrize("type_name", VALUES)
def test_binary_form(module_headgate, postgres, type_name):
    sql = "SELECT " + ", ".join(f"'{text}'::{type_name}" for text in VALUES[type_name])
    with postgres.maintenance.connect() as theirs, module_headgate.connect() as ours:
        expected, actual = (connection.execute(sql, binary=True).pgresult for connection in (theirs, ours))
    for at in range(expected.nfields):
        oid, binary = expected.ftype(at), expected.get_value(0, at)
        assert (actual.ftype(at), actual.fsize(at), actual.get_value(0, at)) == (
            oid,
            expected.fsize(at),
            binary,
        )
        # PostgreSQL refuses an empty vector in the very form that it sends.
        if not type_name.endswith("vector") or VALUES[type_name][at]:
            assert echo_binary(module_headgate, oid, binary) == echo_binary(postgres.maintenance, oid, binary)


@pytest.mark.parametrize(
    ("oid", "binary"),
    [
        (18, b"ab"),
        (27, b"\0\0\0\0\0"),
        (869, bytes([9, 32, 0, 4, 1, 2, 3, 4])),
        (869, bytes([2, 33, 0, 4, 1, 2, 3, 4])),
        (869, bytes([3, 8, 0, 4, 1, 2, 3, 4])),
        (869, bytes([2, 8, 0, 4, 1])),
        (1266, struct.pack("!qi", 0, 16 * 3600)),
        (1266, struct.pack("!qi", -1, 0)),
        (22, struct.pack("!6ih", 1, 0, 21, 1, 1, 2, 5)),
        (194, b"x"),
        (1033, b"x"),
    ],
)
def test_invalid_binary_form(module_headgate, postgres, oid, binary):
    sqlstate = echo_binary(postgres.maintenance, oid, binary)
    assert isinstance(sqlstate, bytes)
    assert echo_binary(module_headgate, oid, binary) == sqlstate


def test_case_with_hundreds_of_arms(module_headgate):
    """As pgjdbc's getUDTs has it."""
    arms = " ".join(f"WHEN t.oid = {oid} THEN {-oid}" for oid in range(1, 900))
    sql = f"SELECT CASE {arms} ELSE 1111 END FROM (VALUES (1::oid), (899), (900)) AS t (oid)"
    assert module_headgate.query(sql) == [(-1,), (-899,), (1111,)]


def test_names_as_parameters(module_headgate):
    with module_headgate.connect() as connection:
        sql = "SELECT %s::regclass::oid, %s::regtype[]::oid[]"
        for _ in range(2):
            assert connection.execute(sql, ["pg_class", "{int,text}"], prepare=True).fetchall() == [
                (1259, [23, 25])
            ]


def test_pattern_for_a_name_as_a_parameter(module_headgate):
    sql = "SELECT 'é'::name ~ %s, 'é'::text ~ %s"
    assert module_headgate.query(sql, [r"\w", r"\w"]) == [(False, True)]
