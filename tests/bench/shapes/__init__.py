"""The statements of scaling.py. A shape takes a server and a size, sets itself up, and gives a Trial."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq

ROW_COUNT = 100  # of the table `numbers`, whose column n counts from 0


@dataclass
class Trial:
    sql: str
    expected: tuple  # the only row of its last statement
    parameters: list | None = None


def usually(size):
    """Marks a function as a shape, with the size that it commonly has."""

    def mark(shape):
        shape.usual_size = size
        return shape

    return mark


def repeat(template, size, separator=", "):
    return separator.join(template.format(n=n, next=n + 1) for n in range(size))


def write_table(server, name, columns):
    path = server.data.parent / f"{name}.parquet"
    pq.write_table(pa.table(columns), path)
    server.add_parquet_table(name, path)
