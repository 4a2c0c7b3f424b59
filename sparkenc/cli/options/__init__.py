"""Flags and job files, parsed into a validated `Job`."""
