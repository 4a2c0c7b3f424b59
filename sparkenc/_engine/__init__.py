"""The data flow that every encoder shares: rows, statistics, tables, joins."""
