"""Child processes that serve on loopback: starting them, waiting for them and stopping them by id."""

import contextlib
import itertools
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

HOST = "127.0.0.1"
PATIENCE_SECONDS = 60
# Multiplies the time that a condition or an exit is waited for.
SLOWNESS = int(os.environ.get("HEADGATE_SLOWNESS", "1"))


def free_port():
    """A loopback port that nothing was listening on a moment ago."""
    with socket.socket() as listener:
        listener.bind((HOST, 0))
        return listener.getsockname()[1]


def wait_until(condition, what, seconds=PATIENCE_SECONDS):
    """Polls until `condition()` is true, and returns what it gave."""
    deadline = time.monotonic() + seconds * SLOWNESS
    pause = 0.002
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds * SLOWNESS} s for {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
    return result


def unprivileged():
    """The arguments that make `subprocess` drop root, which database servers refuse to run as."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def unprivileged_directory(prefix):
    """A new temporary folder that belongs to the user of `unprivileged`."""
    directory = Path(tempfile.mkdtemp(prefix=prefix))
    if identity := unprivileged():
        os.chown(directory, identity["user"], identity["group"])
    return directory


def run_checked(command, **options):
    """Runs a command to its end and returns its output, which a failure's message holds too."""
    finished = subprocess.run(command, capture_output=True, text=True, **options)
    if finished.returncode != 0:
        raise RuntimeError(
            f"{command[0]} exited with {finished.returncode}:\n{finished.stdout}{finished.stderr}"
        )
    return finished.stdout


class Daemon:
    """A running server whose output goes to a file."""

    def __init__(self, command, log_path, **options):
        self.name = Path(command[0]).name
        self.log_path = log_path
        with open(log_path, "wb") as log:
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **options
            )

    def log(self):
        return self.log_path.read_text(errors="replace")

    def is_running(self):
        return self.process.poll() is None

    def wait_until_ready(self, is_ready):
        """Returns what `is_ready()` gave. Leaves no process behind if that never becomes true."""

        def check():
            if not self.is_running():
                raise RuntimeError(f"{self.name} exited with {self.process.returncode}:\n{self.log()}")
            return is_ready()

        try:
            return wait_until(check, f"{self.name} to start")
        except BaseException:
            self.stop(signal.SIGKILL)
            raise

    @contextlib.contextmanager
    def frozen(self):
        """Its children go on."""
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def stop(self, how=signal.SIGTERM, seconds=15):
        """Returns the exit status, which is negative if a signal ended the process."""
        self.process.send_signal(how)
        try:
            return self.process.wait(seconds * SLOWNESS)
        except subprocess.TimeoutExpired:
            self.process.kill()
            return self.process.wait()


class DatabaseServer:
    """Runs for the length of a `with` block, in a folder and on a port of its own.

    Keyword arguments are further server settings. After `stop`, `start` brings it back on the same port.
    """

    default_settings = {}
    stop_signal = signal.SIGTERM

    def __init__(self, **settings):
        self.settings = self.default_settings | settings
        self.database_names = (f"test_{number}" for number in itertools.count(1))

    def __enter__(self):
        self.directory = unprivileged_directory("headgate-source-")
        self.port = free_port()
        self.initialize()
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()
        shutil.rmtree(self.directory)

    def flags(self):
        return [f"--{name}={value}" for name, value in self.settings.items()]

    def stop(self):
        self.daemon.stop(self.stop_signal)
