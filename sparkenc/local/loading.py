"""Reading a saved model or pipeline from a local directory, without Spark."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from sparkenc._persistence.layout import SLOTS
from sparkenc._persistence.manifest import load_manifest
from sparkenc.exceptions import InvalidTypeError, SavedModelError
from sparkenc.local.datasets import COUNTS_SCHEMA, VALUES_SCHEMA, EncoderData
from sparkenc.local.description import describe_encoder
from sparkenc.local.model import LocalModel, Passthrough
from sparkenc.local.pipelines import SparkStage, convert_stages
from sparkenc.local.steps import Step, create_steps

ModelPath = str | os.PathLike[str]


def load(path: ModelPath, passthrough: Passthrough = "all") -> LocalModel:
    """Load a saved sparkenc model or `PipelineModel` for scoring without Spark.

    A pipeline may consist of sparkenc models and `VectorAssembler` stages. The local model stops before a final
    predictor and logs a warning that names it.

    Parameters
    ----------
    path : str or os.PathLike
        The local directory that `save` wrote.
    passthrough : {"all", "unused", "none"}, default "all"
        The input columns that `transform` returns before the outputs. See `LocalModel`.

    Returns
    -------
    LocalModel
        The model, with all its categories in memory.

    Raises
    ------
    FileNotFoundError
        If `path` is not a local directory.
    sparkenc.exceptions.SavedModelError
        If the model is incomplete or has a newer format.
    sparkenc.exceptions.InvalidTypeError
        If `path` holds an unfitted encoder, or a pipeline with any other stage.
    """
    steps, predictor = convert_stages(list(_read_stages(_require_directory(path))))
    return LocalModel(steps, predictor, passthrough)


def read_manifest(path: ModelPath) -> dict[str, Any]:
    """Return the manifest of the sparkenc model at `path`."""
    root = _require_directory(path)
    files = [file for slot in SLOTS for file in (root / slot / "manifest").glob("part-*.txt")]
    return load_manifest((file.read_text("utf-8", "replace") for file in files), str(root))


def read_encoders(path: ModelPath) -> list[EncoderData]:
    """Return the sparkenc model at `path`, or the parts of a combined model."""
    saved = read_manifest(path)
    return list(_read_entry(Path(path), saved["slot"], saved["model"]))


def _require_directory(path: ModelPath) -> Path:
    if not Path(path).is_dir():
        raise FileNotFoundError(f"There is no model at {os.fspath(path)}. Give the path of a local directory.")
    return Path(path)


def _read_stages(root: Path) -> Iterator[Step | SparkStage]:
    metadata = _read_metadata(root)
    package, _, class_name = metadata.get("class", "sparkenc.").rpartition(".")
    params = metadata.get("defaultParamMap", {}) | metadata.get("paramMap", {})
    if package == "sparkenc" or any((root / slot / "manifest").is_dir() for slot in SLOTS):
        yield from create_steps(read_encoders(root))
    elif class_name == "PipelineModel":
        uids = params["stageUids"]
        for index, uid in enumerate(uids):
            yield from _read_stages(_require_directory(root / "stages" / f"{index:0{len(str(len(uids)))}}_{uid}"))
    elif class_name in ("CrossValidatorModel", "TrainValidationSplitModel"):
        yield from _read_stages(_require_directory(root / "bestModel"))
    else:
        yield SparkStage(class_name, params)


def _read_metadata(root: Path) -> dict[str, Any]:
    """Return Spark's metadata, or nothing if it is unreadable: a sparkenc model only requires its manifest."""
    try:
        return json.loads(b"".join(file.read_bytes() for file in (root / "metadata").glob("part-*")))
    except ValueError:
        return {}


def _read_entry(root: Path, slot: str, entry: dict[str, Any]) -> Iterator[EncoderData]:
    if entry["parts"]:
        for part in entry["parts"]:
            yield from _read_entry(root, slot, part)
        return
    if not entry["tables"]:
        raise InvalidTypeError(f"{root} holds a {entry['class']}, which is not fitted. Save the result of fit.")
    description, (state,) = describe_encoder(entry), entry["tables"]
    directory = root / slot / state["folder"]
    values, counts = VALUES_SCHEMA.empty_table(), COUNTS_SCHEMA.empty_table()
    if description.value_row_count:
        values = _read_dataset(root, directory / "values", VALUES_SCHEMA.names, description.value_row_count)
    if state["levels"]:
        rows = _read_dataset(root, directory / "statistics", ["c", "v", "n"], sum(state["levels"]))
        counts = pa.table([rows["c"], rows["v"], pc.list_element(rows["n"], 0)], COUNTS_SCHEMA.names)
    yield EncoderData(description, values, counts)


def _read_dataset(root: Path, directory: Path, column_names: list[str], expected_row_count: int) -> pa.Table:
    prefix, remedy = f"Cannot load the model at '{root}':", "Copy or save the model again."
    try:
        table = pq.read_table(directory, columns=column_names, partitioning=None)
    except (OSError, pa.ArrowException) as error:
        raise SavedModelError(f"{prefix} {directory.name!r} is missing or truncated. {remedy}") from error
    if len(table) != expected_row_count:
        raise SavedModelError(
            f"{prefix} expected {expected_row_count} rows in {directory.name!r}, got {len(table)}. {remedy}"
        )
    return table
