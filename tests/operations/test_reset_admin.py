"""`headgate reset-admin`."""

import os

import psycopg
import pytest

from harness.headgate import run_headgate


def test_admin_gets_back_in(headgate):
    headgate.execute("CREATE USER other SUPERUSER PASSWORD 'password-of-other'")
    with headgate.connect(user="other", password="password-of-other") as other:
        # The reset counts on these being impossible.
        for change in ("NOLOGIN", "NOSUPERUSER", "RENAME TO former"):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                other.execute(f"ALTER ROLE admin {change}")
        with pytest.raises(psycopg.errors.DependentObjectsStillExist):
            other.execute("DROP ROLE admin")
        other.execute("ALTER ROLE admin PASSWORD NULL VALID UNTIL '2001-01-01' CONNECTION LIMIT 0")
    reset = ("reset-admin", "--data", headgate.data)
    refused = run_headgate(*reset)
    assert refused.returncode == 1
    assert "Stop the server" in refused.stderr
    headgate.stop()

    saved = headgate.data / "admin-password"
    finished = run_headgate(*reset)
    headgate.password = saved.read_text().strip()
    assert (finished.returncode, finished.stdout) == (0, f"The new password of user admin is in {saved}\n")
    assert saved.stat().st_mode & 0o777 == 0o600
    headgate.start()
    attributes = "SELECT rolconnlimit, rolvaliduntil FROM pg_roles WHERE rolname = 'admin'"
    assert headgate.query(attributes) == [(-1, None)]
    headgate.stop()

    headgate.password = "password-of-admin"
    assert run_headgate(*reset, environment={"HEADGATE_ADMIN_PASSWORD": headgate.password}).returncode == 0
    assert not saved.exists()
    headgate.start()
    outcomes = "SELECT outcome FROM system.access.audit WHERE action_name = 'reset-admin'"
    assert headgate.query(outcomes) == [("committed",)] * 2
    headgate.check_journals_for_secrets()


def test_a_wrong_path_makes_no_folder(tmp_path):
    finished = run_headgate("reset-admin", "--data", tmp_path / "typo")
    assert finished.returncode == 1
    assert "could not find a metastore" in finished.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
@pytest.mark.parametrize("command", [["reset-admin"], ["sql", "SELECT 1"]], ids=["reset", "sql"])
def test_root_leaves_no_files_in_the_folder_of_another(tmp_path, command):
    (tmp_path / "metastore.db").touch()
    os.chown(tmp_path / "metastore.db", 65534, 65534)
    finished = run_headgate(*command, "--data", tmp_path)
    assert finished.returncode == 1
    assert "belongs to another user" in finished.stderr
    assert os.listdir(tmp_path) == ["metastore.db"]
