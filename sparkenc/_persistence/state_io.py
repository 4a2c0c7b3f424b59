"""A fitted model's statistics and encodings as a manifest entry and Parquet datasets."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from sparkenc._engine.identity.fingerprint import TrainingIdentity, read_signatures, write_signatures
from sparkenc._engine.identity.signatures import Checksum, Fingerprint
from sparkenc._engine.spark.arrow import collect_arrow, create_from_arrow
from sparkenc._engine.spark.checkpoints import try_checkpoint
from sparkenc._engine.statistics.materialization import materialize_tables
from sparkenc._engine.statistics.state import FittedStatistics
from sparkenc._engine.statistics.tables import create_table_frame
from sparkenc._engine.transform.export import export_values
from sparkenc._persistence import serialization
from sparkenc._persistence.content import ModelState
from sparkenc._persistence.history_io import history_from_dict, history_to_dict
from sparkenc._persistence.migration import convert_format_1_sample

TABLE_DDL = "c int, k long, v array<string>, n array<double>"

# Takes a dataset's name, its schema and its expected number of rows.
DatasetReader = Callable[[str, str, int], DataFrame]


def state_to_dict(state: ModelState) -> dict[str, Any]:
    statistics = state.statistics
    return {
        "recipe": serialization.spec_to_dict(statistics.spec),
        "levels": [table.cardinality for table in statistics.tables.values()],
        "numbering": serialization.code_assignment_to_dict(statistics.code_assignment),
        "alphas": statistics.smoothing_strengths,
        "training": statistics.identity and serialization.identity_to_dict(statistics.identity),
        "history": statistics.history and history_to_dict(statistics.history),
        "batches": statistics.batch_checksums,
        "encodings": [serialization.encoding_to_dict(encoding) for encoding in state.encodings],
    }


def build_datasets(spark: SparkSession, state: ModelState) -> dict[str, DataFrame]:
    """Return the datasets that accompany `state_to_dict`, by name."""
    statistics, datasets = state.statistics, {}
    if statistics.tables:
        datasets["statistics"] = create_table_frame(spark, statistics.tables.values())
    if any(encoding.feature_hierarchy and encoding.output_names for encoding in state.encodings):
        datasets["values"] = export_values(spark, statistics, state.encodings)
    if statistics.identity:
        datasets["signatures"] = create_from_arrow(spark, write_signatures(statistics.identity.fingerprint))
    if statistics.history:
        datasets["history"] = statistics.history.select_cells(spark)
    return datasets


def state_from_dict(saved: dict[str, Any], read_dataset: DatasetReader) -> ModelState:
    statistics = FittedStatistics(
        serialization.spec_from_dict(saved["recipe"]),
        code_assignment=serialization.code_assignment_from_dict(saved["numbering"]),
        smoothing_strengths=saved["alphas"],
        batch_checksums=saved["batches"],
    )
    if cardinalities := saved["levels"]:
        rows = read_dataset("statistics", TABLE_DDL, sum(cardinalities))
        # Distributed tables are checkpointed, because the saved files may be overwritten.
        tables = materialize_tables(rows, range(len(cardinalities)), statistics.layout.width, try_checkpoint)
        statistics = replace(statistics, tables=tables)
    if saved["training"]:
        statistics = replace(statistics, identity=_read_identity(saved, read_dataset))
    if time := statistics.spec.time:
        statistics = replace(
            statistics, history=history_from_dict(saved["history"], time, statistics.layout, read_dataset)
        )
    return ModelState(statistics, [serialization.encoding_from_dict(encoding) for encoding in saved["encodings"]])


def _read_identity(saved: dict[str, Any], read_dataset: DatasetReader) -> TrainingIdentity:
    training = saved["training"]
    row_key = serialization.row_key_from_dict(training["row_key"])
    if "entry_counts" not in training:
        fingerprint = convert_format_1_sample(training, saved["recipe"]["supervision"], read_dataset)
        return TrainingIdentity(row_key, fingerprint).detect_copies()
    entries = read_dataset("signatures", "kind int, entry long, count long", sum(training["entry_counts"]))
    keys, labels = read_signatures(collect_arrow(entries), training["threshold"])
    has_labels, checksums = len(training["entry_counts"]) > 1, [Checksum(*each) for each in training["checksums"]]
    fingerprint = Fingerprint(keys, labels if has_labels else None, checksums, training["sums_row_hashes"])
    return TrainingIdentity(row_key, fingerprint)
