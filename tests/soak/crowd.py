"""The clients. Each belongs to one kind of traffic, and takes its acts at random, with pauses between."""

import collections
import math
import random
import socket
import struct
import threading
import time
import traceback

import psycopg
from test_mixed_faults import CLOSED

from harness.process import wait_until
from soak.scene import password_of
from soak.sources import SourceDownError

# The source cannot be reached, is lost, is shutting down, or has taken a transaction's snapshot with it.
OUTAGE_CODES = {"08001", "08006", "57P01", "40001"}
REST_PATIENCE_SECONDS = 120


class Client:
    """A steady one keeps its first session to the end, so that whatever a session piles up shows."""

    def __init__(self, crowd, number, kind, is_steady, seed):
        self.crowd, self.scene = crowd, crowd.scene
        self.number, self.kind, self.is_steady = number, kind, is_steady
        self.random = random.Random(seed)
        self.acts = kind.acts + (() if is_steady else kind.leavings)
        self.session = None
        self.notices = collections.deque(maxlen=10)
        self.doing = None
        self.used = set()

    @property
    def link(self):
        """Its connection, which is opened when an act needs it."""
        if self.session is None or self.session.closed:
            assert not (self.is_steady and self.session), "a steady client was disconnected"
            self.user, self.label = self.random.choice(self.kind.users), self.scene.fresh("client")
            self.session = self.scene.server.connect(
                user=self.user,
                password=password_of(self.user),
                dbname=self.kind.catalog,
                application_name=self.label,
                sslmode=self.random.choice(("disable", "require")),
            )
            self.session.prepared_max = 8
            self.session.add_notice_handler(lambda notice: self.notices.append(notice.message_primary))
        return self.session

    def use(self, source):
        """An outage of this source may now fail the act."""
        self.used.add(source)
        return source

    def chance(self, probability):
        return self.random.random() < probability

    def linger(self):
        """Sometimes waits in the middle of an act, so that restarts find work that is half done."""
        if self.chance(0.3):
            time.sleep(self.random.random())

    def hang_up(self):
        if self.session is not None:
            self.session.close()

    def vanish(self):
        """With no goodbye: its socket is closed, or reset."""
        with socket.fromfd(self.session.fileno(), socket.AF_INET, socket.SOCK_STREAM) as line:
            if self.chance(0.5):
                line.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            line.shutdown(socket.SHUT_RDWR)
        self.session.close()

    def is_excused(self, error, start):
        if not any(source.back_at >= start for source in self.used):
            return False
        if isinstance(error, psycopg.Error):
            return (
                error.sqlstate in OUTAGE_CODES or self.kind.may_be_disconnected and CLOSED.search(str(error))
            )
        return isinstance(error, SourceDownError)

    def act(self):
        act = self.random.choice(self.acts)
        self.doing, self.used, start = act.__name__, set(), time.monotonic()
        try:
            if self.kind.source is not None:
                self.use(self.kind.source)
            self.crowd.note_success(self, act(self), start)
        except Exception as error:
            self.crowd.note_failure(self, error, self.is_excused(error, start))
            self.recover()
        self.doing = None

    def recover(self):
        """It stays if it can, since a session must be of use after an error."""
        if self.session is not None and not self.session.closed:
            try:
                self.session.execute("ROLLBACK")
                self.kind.tidy(self)
            except psycopg.Error:
                self.hang_up()

    def pause(self):
        """Half of the pauses end on a whole second, so that clients also come in bursts."""
        seconds = self.random.uniform(0, 2 * self.scene.options.pause)
        now = time.monotonic()
        self.crowd.must_rest.wait(math.ceil(now + seconds) - now if self.chance(0.5) else seconds)

    def run(self):
        while True:
            self.pause()
            if not self.crowd.must_rest.is_set():
                self.act()
                continue
            if not self.is_steady:
                self.hang_up()
            self.crowd.at_rest.wait()  # until all have come
            self.crowd.at_rest.wait()  # until the rest is over


class Crowd:
    """The clients, and what has become of their acts."""

    def __init__(self, scene, kinds, seeds):
        self.scene, self.kinds = scene, kinds
        places = [kind for kind in kinds for _ in range(kind.share)]
        self.clients = []
        for number in range(scene.options.clients):
            turn, place = divmod(number, len(places))
            kind = places[place]
            is_steady = turn % 5 == 1 and not kind.may_be_disconnected
            self.clients.append(Client(self, number, kind, is_steady, seeds.random()))
        self.must_rest = threading.Event()
        self.at_rest = threading.Barrier(len(self.clients) + 1)
        self.lock = threading.Lock()
        self.outcomes = collections.Counter()  # by kind, act and outcome
        self.successes = {}  # when the latest began, by kind and by source
        self.faults = []

    def start(self):
        for client in self.clients:
            threading.Thread(target=client.run, daemon=True).start()

    def note_success(self, client, outcome, start):
        with self.lock:
            self.outcomes[client.kind.name, client.doing, outcome or "ok"] += 1
            if outcome is None:
                for name in (client.kind.name, *(source.catalog for source in client.used)):
                    self.successes[name] = max(start, self.successes.get(name, 0))

    def note_failure(self, client, error, is_excused):
        outcome = (getattr(error, "sqlstate", None) or "lost") if is_excused else "FAULT"
        with self.lock:
            self.outcomes[client.kind.name, client.doing, outcome] += 1
        if not is_excused:
            story = "".join(traceback.format_exception(error, limit=6))[-3000:]
            self.report(f"{client.kind.name}, {client.doing}, {getattr(error, 'sqlstate', '')}:\n{story}")

    def report(self, fault):
        self.faults.append(fault)
        print(f"{time.strftime('%T')} FAULT: {fault}", flush=True)

    def await_recovery(self):
        """Every kind of traffic, and every source, must succeed in an act that begins after the restarts."""
        since = max(source.back_at for source in self.scene.sources)
        names = [kind.name for kind in self.kinds] + [source.catalog for source in self.scene.sources]
        for name in names:
            wait_until(lambda name=name: self.successes.get(name, 0) > since, f"a success of {name}")

    def rest(self):
        """From now no client acts, and only the steady ones are connected."""
        self.must_rest.set()
        try:
            self.at_rest.wait(REST_PATIENCE_SECONDS)
        except threading.BrokenBarrierError:
            stuck = [(client.kind.name, client.doing) for client in self.clients if client.doing]
            raise TimeoutError(f"these clients hang: {stuck}") from None

    def go_on(self):
        self.must_rest.clear()
        self.at_rest.wait()
