"""Saving an encoder or model. At every step, the directory holds a complete model if it held one before."""

import json
import os
import time
from typing import Any

import pyarrow as pa
from pyspark.ml.util import MLWriter
from pyspark.sql import SparkSession

from sparkenc._engine.spark.arrow import create_from_arrow
from sparkenc._persistence import files, layout, manifest, registry, state_io
from sparkenc._persistence.content import Persistable

_ROWS_PER_FILE = 2_000_000


class ModelWriter(MLWriter):
    def __init__(self, instance: Persistable) -> None:
        super().__init__()
        self._instance = instance

    def save(self, path: str | os.PathLike[str]) -> None:
        spark, root = self.sparkSession, os.fspath(path).rstrip("/")
        existing_files = files.list_files(spark, root) or []
        if foreign_file := layout.find_foreign_file(existing_files):
            raise FileExistsError(
                f"Cannot save to '{root}': it holds '{foreign_file}', which is no part of a sparkenc model. "
                "Give a new or empty directory."
            )
        if existing_files and not self.shouldOverwrite:
            raise FileExistsError(f"'{root}' already holds a model. Use write().overwrite().save(path).")
        previous = manifest.find_latest_manifest(files.read_manifest_texts(spark, root, existing_files))
        slot, other_slot = reversed(layout.SLOTS) if previous and previous["slot"] == layout.SLOTS[0] else layout.SLOTS
        model = _write_instance(spark, self._instance, f"{root}/{slot}", "0")
        generation = previous["generation"] + 1 if previous else 1
        files.write_line(spark, f"{root}/{slot}/manifest", manifest.format_manifest(generation, slot, model))
        self._write_metadata(root, [path for path in existing_files if path.startswith("metadata/")])
        # One dataset at a time: overwriting the slot's directory would delete files that the listing omits.
        for directory in layout.list_dataset_directories(existing_files, other_slot):
            files.write_line(spark, f"{root}/{directory}", "replaced")

    def _write_metadata(self, root: str, existing_files: list[str]) -> None:
        """Write the class for Spark's pipeline reader. Rewriting is not atomic, so an unchanged one stays."""
        spark, import_path = self.sparkSession, registry.get_import_path(type(self._instance))
        if any(json.dumps(import_path) in line for line in files.read_lines(spark, root, existing_files)):
            return
        metadata = {
            "class": import_path,
            "uid": self._instance.uid,
            "timestamp": int(time.time() * 1000),
            "sparkVersion": spark.version,
            "paramMap": {},
            "defaultParamMap": {},
        }
        # The first save appends, because an overwrite would delete hidden files, which the listing omits.
        writer = create_from_arrow(spark, pa.table({"value": [json.dumps(metadata)]})).coalesce(1).write
        writer.mode("overwrite" if existing_files else "append").text(f"{root}/metadata", compression="none")


def _write_instance(spark: SparkSession, instance: Persistable, slot_path: str, directory: str) -> dict[str, Any]:
    content, states = instance._get_content(), []
    if content.state:
        states = [{"folder": directory, **state_io.state_to_dict(content.state)}]
        file_count = sum(states[0]["levels"]) // _ROWS_PER_FILE + 1
        for name, df in state_io.build_datasets(spark, content.state).items():
            # `coalesce` would put all the driver's data into one task, which can exceed the message size.
            df.repartition(file_count).write.parquet(f"{slot_path}/{directory}/{name}", "overwrite")
    return {
        "class": registry.get_saved_name(type(instance)),
        "uid": instance.uid,
        "params": content.params,
        "extra": content.extra,
        "tables": states,
        "parts": [_write_instance(spark, part, slot_path, f"{directory}-{i}") for i, part in enumerate(content.parts)],
    }
