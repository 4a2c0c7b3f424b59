"""Scoring with a fitted model, without Spark or Java. Every row is encoded as a new row."""

from sparkenc.local.loading import load
from sparkenc.local.model import LocalModel
from sparkenc.local.vectors import SparseVector

__all__ = ["LocalModel", "SparseVector", "load"]
