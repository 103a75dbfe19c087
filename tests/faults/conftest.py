import pytest
from failing_calls import FailingCalls


@pytest.fixture(scope="session")
def failing_calls(tmp_path_factory):
    return FailingCalls(tmp_path_factory.mktemp("calls"))
