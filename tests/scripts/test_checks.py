"""The things that judge Headgate must be able to say no."""

import subprocess
import sys
from decimal import Decimal

import pytest

from bench import answers
from harness import ROOT
from harness.sqllogic.records import read_records
from harness.sqllogic.runner import Runner

WRONG_RECORDS = {
    "value": "query I\nSELECT 1.0\n----\n1",
    "missing row": "query I\nSELECT 1 WHERE false\n----\n1",
    "extra row": "query I\nSELECT 1",
    "order": "query I\nVALUES (1), (2)\n----\n2\n1",
    "columns": "query I\nSELECT 1, 2 WHERE false",
    "name": "query I names\nSELECT 1 AS a\n----\nb\n1",
    "type": "query I types\nSELECT 1\n----\nint8\n1",
    "error": "statement ok\nSELECT 1 / 0",
    "no error": "statement error 22012\nSELECT 1",
    "code": "query error 22003\nSELECT 1 / 0",
    "message": "query error 22012 overflow\nSELECT 1 / 0",
}


@pytest.mark.parametrize("fault", WRONG_RECORDS)
def test_runner_notices(postgres, tmp_path, fault):
    (tmp_path / "wrong.test").write_text(WRONG_RECORDS[fault])
    with postgres.maintenance.connect() as connection:
        assert len(Runner(connection, {"postgresql"}).check(read_records(tmp_path / "wrong.test"))) == 1


def test_runner_refuses_a_misspelled_record(tmp_path):
    (tmp_path / "wrong.test").write_text("statment ok\nSELECT 1")
    with pytest.raises(ValueError, match="not a valid record"):
        read_records(tmp_path / "wrong.test")


@pytest.mark.parametrize("expected", [[], [["1.50"], ["1.50"]], [["1.5"]], [[Decimal("1.51")]], [[1.500001]]])
def test_benchmark_notices_a_wrong_answer(expected):
    assert answers.difference("q01", [["1.50"]], expected) is not None


@pytest.mark.parametrize(
    ("source", "header", "is_allowed"),
    [
        ("planner/a.c", "connectors/connector.h", True),
        ("planner/a.c", "connectors/lake/lake.h", False),
        ("base/a.c", "engine/types/type.h", False),
        ("engine/a.c", "engine/../proxy/server.h", False),
    ],
)
def test_direction_of_includes(tmp_path, source, header, is_allowed):
    for name, text in {source: f'#include "{header}"\n', header: ""}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    command = [sys.executable, ROOT / ".ci" / "check_includes.py", source]
    assert (subprocess.run(command, cwd=tmp_path).returncode == 0) == is_allowed
