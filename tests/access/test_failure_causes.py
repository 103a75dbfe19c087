"""Who is told where a table's files lie, and where and as whom a connection logs in."""

import psycopg
import pytest
from access_helpers import add_table, create_user


def failure(endpoint, statement):
    with pytest.raises(psycopg.Error) as caught:
        endpoint.execute(statement)
    return caught.value.sqlstate, caught.value.pgresult.error_message.decode()


def warnings(endpoint, statement):
    found = []
    with endpoint.connect() as session:
        session.add_notice_handler(lambda notice: found.append(notice.message_detail))
        session.execute(statement)
    return str(found)


def test_a_damaged_file_is_named_only_to_those_who_manage_its_table(headgate, tmp_path):
    file = add_table(headgate, tmp_path, "t", n=[1, 2, 3]) / "part.parquet"
    content = file.read_bytes()
    file.write_bytes(content[:4] + b"\xff" * 20 + content[24:])
    ann = create_user(headgate, "ann", "USE CATALOG, USE SCHEMA, SELECT ON CATALOG main")
    code, text = failure(ann, "TABLE t")
    assert code == "XX001"
    assert "main.public.t" in text
    assert str(tmp_path) not in text
    headgate.execute("GRANT MANAGE ON t TO ann")
    assert str(file) in failure(ann, "TABLE t")[1]


def test_a_failure_to_connect_is_explained_only_to_those_who_see_the_connection(headgate, postgres_database):
    headgate.attach("pg", postgres_database, user="stranger")
    ann = create_user(headgate, "ann", "USE CATALOG, USE SCHEMA, SELECT ON CATALOG main, pg")
    statements = ["TABLE pg.public.t", "SHOW TABLES IN pg.public", "DESCRIBE pg.public.t"]

    def told():
        failures = [failure(ann, statement) for statement in statements]
        assert {code for code, _ in failures} == {"08001"}
        return [text for _, text in failures] + [warnings(ann, "TABLE information_schema.tables")]

    facts = ("stranger", postgres_database.host, str(postgres_database.port))
    for text in told():
        assert 'catalog "pg"' in text
        assert not any(fact in text for fact in facts)
    headgate.execute("GRANT USE CONNECTION ON CONNECTION pg_connection TO ann")
    for text in told():
        assert all(fact in text for fact in facts)
