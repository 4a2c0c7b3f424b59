"""Loading a saved encoder or model on Spark."""

import os
from functools import partial
from typing import Any

from pyspark.ml.util import MLReader
from pyspark.sql import DataFrame, SparkSession

from sparkenc._persistence import files, manifest, registry, state_io
from sparkenc._persistence.content import SavedContent
from sparkenc._text import escape_glob
from sparkenc.exceptions import InvalidTypeError


class ModelReader(MLReader):
    def __init__(self, expected_class: type) -> None:
        super().__init__()
        self._expected_class = expected_class

    def load(self, path: str | os.PathLike[str]) -> Any:
        spark, root = self.sparkSession, os.fspath(path).rstrip("/")
        existing_files = files.list_files(spark, root)
        if existing_files is None:
            raise FileNotFoundError(f"There is no model at '{root}'. Check the path.")
        saved = manifest.load_manifest(files.read_manifest_texts(spark, root, existing_files), root)
        name, expected_name = saved["model"]["class"], self._expected_class.__name__
        if not issubclass(registry.find_class(name), self._expected_class):
            raise InvalidTypeError(f"'{root}' holds a {name}, not a {expected_name}. Use sparkenc.load(path).")
        return _read_instance(spark, saved["model"], root, saved["slot"])


def _read_instance(spark: SparkSession, saved: dict[str, Any], root: str, slot: str) -> Any:
    cls, state = registry.find_class(saved["class"]), None
    for saved_state in saved["tables"]:
        read_dataset = partial(_read_dataset, spark, root, f"{slot}/{saved_state['folder']}")
        state = state_io.state_from_dict(saved_state, read_dataset)
    parts = [_read_instance(spark, part, root, slot) for part in saved["parts"]]
    return cls._from_content(saved["uid"], SavedContent(saved["params"], saved["extra"], state, parts))


def _read_dataset(spark: SparkSession, root: str, directory: str, name: str, schema: str, row_count: int) -> DataFrame:
    try:
        df = spark.read.schema(schema).parquet(escape_glob(f"{root}/{directory}/{name}"))
        is_complete = df.count() == row_count
    except Exception as error:  # Each file system, and Connect, has its own errors for a corrupt file.
        raise manifest.build_incomplete_error(root, name) from error
    if not is_complete:
        raise manifest.build_incomplete_error(root, name)
    return df
