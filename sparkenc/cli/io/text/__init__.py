"""Delimited text: dialect → rows of text → a profile of each column → typed columns."""
