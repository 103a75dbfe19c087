"""Runs statements on Headgate, and says which outcomes are faults."""

import re
import socket
from dataclasses import dataclass, field

from clients.raw_client import RawClient, query, report_fields
from differential.typed.statement import TIMED_OUT

PATIENCE_SECONDS = 120  # for a statement that has a timeout of one second, and then for its cancel
HANG, LOST = "hang", "lost"
TERMINATED = "57P01"
# What a statement can bring on itself. Any other SQLSTATE is a fault.
EXPECTED = ("0A", "21", "22", "23", "3D", "3F", "42", "53200", "54", "55P02", "57014")
# A source may fail on a value or run out of time. Anything else is about the SQL that Headgate wrote.
EXPECTED_OF_SOURCES = ("21", "22", "57014")


@dataclass
class Outcome:
    sqlstate: str | None = None
    message: str = ""
    replies: list = field(default_factory=list)  # the type and body of each message

    def __str__(self):
        return f"{self.sqlstate} {self.message}" if self.sqlstate else "success"

    def kind(self):
        """The error without its names and values."""
        return f"{self.sqlstate} " + re.sub(r'"[^"]*("|$)|\b\d+\b', "…", self.message.partition(": ")[0])

    def ends_session(self):
        return self.sqlstate in (HANG, LOST, TERMINATED)

    def is_fault(self, sql):
        if self.sqlstate is None or (self.sqlstate == TERMINATED and "pg_terminate_backend" in sql):
            return False
        is_from_source = re.match(r'catalog "\w+" \(connection', self.message)
        return not self.sqlstate.startswith(EXPECTED_OF_SOURCES if is_from_source else EXPECTED)


class Session:
    """Logs in and runs `setup`, and does so again after a statement that ended the session."""

    def __init__(self, server, user, setup):
        self.server = server
        self.user = user
        self.setup = setup
        self.client = None
        self.open()

    def open(self):
        self.user.port = self.server.port
        self.client = RawClient(self.user).log_in()
        self.client.socket.settimeout(PATIENCE_SECONDS)
        outcome = self.exchange(self.setup)
        assert outcome.sqlstate is None, f"could not set up the session: {outcome}"

    def close(self):
        self.client.close()

    def exchange(self, sql):
        outcome = Outcome()
        try:
            self.client.send(query(sql))
            while reply := self.client.receive():
                outcome.replies.append(reply)
                if reply[0] == "E":
                    fields = report_fields(reply[1])
                    outcome.sqlstate, outcome.message = fields["C"], fields["M"]
                elif reply[0] == "Z":
                    return outcome
        except TimeoutError:
            return Outcome(HANG, f"statement_timeout did not end it, and a cancel {self.try_cancel()}")
        except ConnectionError:
            pass
        return outcome if outcome.sqlstate == TERMINATED else Outcome(LOST, "the connection was lost")

    def try_cancel(self):
        try:
            self.client.cancel()
            self.client.socket.recv(1, socket.MSG_PEEK)
        except OSError:
            return "did not either"
        return "did"

    def run(self, sql):
        outcome = self.exchange(sql)
        if outcome.ends_session():
            self.close()
            if outcome.sqlstate != TERMINATED:
                outcome.message += ": " + self.restart_server()
            self.open()
        return outcome

    def restart_server(self):
        """Gives the last words of the old one."""
        self.server.kill()
        last_words = self.server.log().partition("listening on")[2].partition("\n")[2][:4000]
        self.server.start()
        return last_words

    def run_surely(self, sql):
        """On a busy machine even a ROLLBACK can time out, so it has several tries."""
        for _ in range(5):
            if (outcome := self.run(sql)).sqlstate != TIMED_OUT:
                break
        assert outcome.sqlstate is None, f"this must not fail: {sql}\n{outcome}"
        return outcome

    def try_out(self, sql):
        """Leaves no trace of the statement."""
        self.run_surely("BEGIN")
        outcome = self.run(sql)
        self.run_surely("ROLLBACK")
        return outcome
