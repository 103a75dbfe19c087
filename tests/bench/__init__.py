"""The TPC-H benchmark: its data, its queries, the check of its answers and its timing."""
