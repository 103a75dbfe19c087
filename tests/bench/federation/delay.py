"""A TCP proxy on loopback that makes a source seem far away.

Requests wait for the whole delay and replies for none. A client cannot tell that from half each way, and the
bulk of the bytes, which are in replies, are only copied. Requests wait side by side, as on a real link.
"""

import contextlib
import queue
import socket
import threading
import time

from harness.process import HOST

BUFFER_BYTES = 1 << 20


def in_background(function, *arguments):
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def pieces(connection):
    """What arrives, until the connection ends in any way. Each piece lasts until the next is asked for."""
    buffer = memoryview(bytearray(BUFFER_BYTES))
    with contextlib.suppress(OSError):
        while size := connection.recv_into(buffer):
            yield buffer[:size]


def send_all(connection, data):
    with contextlib.suppress(OSError):
        for piece in data:
            connection.sendall(piece)
        connection.shutdown(socket.SHUT_WR)


def delayed(data, seconds):
    waiting = queue.SimpleQueue()

    def receive():
        for piece in data:
            waiting.put((time.monotonic() + seconds, bytes(piece)))
        waiting.put(None)

    in_background(receive)
    for due, piece in iter(waiting.get, None):
        time.sleep(max(0, due - time.monotonic()))
        yield piece


def relay(client, port, seconds):
    with client, socket.create_connection((HOST, port)) as server:
        for connection in (client, server):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        requests = in_background(send_all, server, delayed(pieces(client), seconds))
        send_all(client, pieces(server))
        requests.join()


@contextlib.contextmanager
def delaying_proxy(port, milliseconds):
    """Gives a port that leads to `port`, with each round trip that much longer."""

    def accept():
        with contextlib.suppress(OSError):
            while True:
                in_background(relay, listener.accept()[0], port, milliseconds / 1000)

    with socket.create_server((HOST, 0)) as listener:
        in_background(accept)
        yield listener.getsockname()[1]
        listener.shutdown(socket.SHUT_RDWR)
