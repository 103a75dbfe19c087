"""Answers pickled (statement, seconds) from its input with DuckDB. The arguments are extensions to load."""

import pickle
import sys
import threading
import time

import duckdb


def answer(connection, sql, seconds):
    """The milliseconds and the rows, or the exception that the benchmark is to see."""
    alarm = threading.Timer(seconds, connection.interrupt)
    alarm.start()
    start = time.perf_counter()
    try:
        rows = connection.execute(sql).fetchall()
        return (time.perf_counter() - start) * 1000, rows
    except duckdb.Error as failure:
        return TimeoutError() if time.perf_counter() - start >= seconds else RuntimeError(str(failure))
    finally:
        alarm.cancel()


def main():
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    for path in sys.argv[1:]:
        connection.load_extension(path)  # which checks that DuckDB's makers signed it
    while sys.stdin.buffer.peek():
        pickle.dump(answer(connection, *pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
        sys.stdout.buffer.flush()


main()
