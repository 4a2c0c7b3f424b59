"""Lookups, windows and formulas that turn tables into output columns."""
