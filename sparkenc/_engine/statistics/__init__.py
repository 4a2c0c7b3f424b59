"""Aggregation of rows into tables of additive statistics per category."""
