"""The table `facts`, which never changes. Each place has other values, so that a mix-up shows."""

ROWS = 20_000
COLUMNS = "(n integer PRIMARY KEY, bucket integer, label varchar(100))"


class Facts:
    def __init__(self, table, salt):
        self.table = table
        self.rows = [(n, n * salt % 53, f"label {n * salt % 1009:060}") for n in range(1, ROWS + 1)]

    def between(self, low, high):
        return self.rows[low - 1 : high]

    def insert(self):
        return "INSERT INTO facts VALUES " + ", ".join(map(str, self.rows))
