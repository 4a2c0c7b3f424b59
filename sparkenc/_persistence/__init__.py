"""The saved-model format, which docs/models.md describes."""
