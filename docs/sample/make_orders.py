"""Writes orders.parquet, the file of ./run. It is kept in the repository so that ./run needs no pyarrow."""

from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

ids = range(1, 201)
orders = {
    "id": pa.array(ids, pa.int32()),
    "customer_id": pa.array([number * 37 % 23 % 5 + 1 for number in ids], pa.int32()),
    "ordered_on": pa.array([date(2026, 1, 1) + timedelta(days=number) for number in ids]),
    "amount": pa.array([Decimal(number * 7919 % 50000) / 100 for number in ids], pa.decimal128(9, 2)),
}
pq.write_table(pa.table(orders), Path(__file__).with_name("orders.parquet"), store_schema=False)
