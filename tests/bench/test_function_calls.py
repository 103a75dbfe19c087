from bench.function_calls import UNTIMED, calls
from differential.typed.signatures import read_signatures


def test_the_benchmark_calls_every_function(headgate, postgres_database):
    with postgres_database.connect() as connection:
        called = {call.name for call in calls(read_signatures(connection))}
    registered = {name for (name,) in headgate.query("SHOW SYSTEM FUNCTIONS")}
    assert registered - UNTIMED - called == set()
