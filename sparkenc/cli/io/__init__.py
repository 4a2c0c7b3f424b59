"""Readers, writers and file systems."""
