"""Lookup tables, SQL and a text summary of a fitted model. Nothing here imports pyspark."""
