"""Spark ML's reading and writing interfaces for encoders and models."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from pyspark.ml.util import MLReadable, MLReader, MLWritable, MLWriter

from sparkenc._ml.params import ValidatedParams
from sparkenc._persistence.content import SavedContent
from sparkenc._persistence.reader import ModelReader
from sparkenc._persistence.registry import register_class
from sparkenc._persistence.writer import ModelWriter

if TYPE_CHECKING:
    from typing_extensions import Self


class Saveable(ValidatedParams, MLWritable, MLReadable):
    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        register_class(cls)

    def write(self) -> MLWriter:
        """Return a writer. Its `overwrite()` replaces a saved sparkenc model, and never any other file."""
        return ModelWriter(self)

    @classmethod
    def read(cls) -> MLReader[Self]:
        """Return a reader for this class."""
        return ModelReader(cls)

    def _get_content(self) -> SavedContent:
        return SavedContent(self._get_set_values())

    @classmethod
    def _from_content(cls, uid: str, content: SavedContent) -> Self:
        return cls(**content.params)._resetUid(uid)


def load(path: str | os.PathLike[str]) -> Any:
    """Load a saved sparkenc model or encoder of any class.

    Parameters
    ----------
    path : str or path-like
        The directory that `save` wrote, on any file system that the active Spark session reaches.
    """
    return ModelReader(Saveable).load(path)
