"""Acts that write to a table `ledger`, for a kind that has a Ledger of it as `ledger`.

A transaction writes a number and its negative. One that must never commit writes only the first."""

import psycopg


def write(client):
    ledger = client.kind.ledger
    number = ledger.write(client.link)
    if error := ledger.failed.get(number):
        raise error
    rows = client.link.execute(
        f"SELECT id FROM ledger WHERE id IN ({number}, {-number}) ORDER BY id"
    ).fetchall()
    assert rows == [(-number,), (number,)], f"the write of {number} reads back as {rows}"


def copy_in(client):
    def copy_pair(link, number):
        with link.cursor().copy("COPY ledger (id) FROM STDIN") as copy:
            copy.write(f"{number}\n{-number}\n")

    ledger = client.kind.ledger
    if error := ledger.failed.get(ledger.write(client.link, copy_pair)):
        raise error


def write_half(client):
    client.link.execute("BEGIN")
    client.link.execute(f"INSERT INTO ledger VALUES ({next(client.kind.ledger.numbers)})")
    client.linger()


def roll_back(client):
    write_half(client)
    client.link.execute("ROLLBACK")


def vanish_in_transaction(client):
    write_half(client)
    client.vanish()
    return "vanished"


def vanish_in_copy(client):
    copying = client.link.cursor().copy("COPY ledger (id) FROM STDIN")
    copying.__enter__()
    client.link.pgconn.put_copy_data(f"{next(client.kind.ledger.numbers)}\n".encode() * 3000)
    client.link.pgconn.flush()
    client.vanish()
    try:
        copying.__exit__(None, None, None)
    except psycopg.OperationalError:
        return "vanished"
    raise AssertionError("a COPY ended without its connection")


ACTS = (write, write, write, copy_in, roll_back)
LEAVINGS = (vanish_in_transaction, vanish_in_copy)
