"""Loading and saving a job's model, with the notes that say how its inputs are read."""

from __future__ import annotations

import logging
from contextlib import ExitStack
from typing import Any

import sparkenc
from sparkenc._derivations import DatePart
from sparkenc.cli.commands.context import JobContext
from sparkenc.cli.io.file_systems import resolve_path
from sparkenc.cli.io.input_table import InputTable
from sparkenc.cli.io.reader import ReadSpec
from sparkenc.cli.io.text.column_types import ColumnType
from sparkenc.exceptions import InvalidParameterError

logger = logging.getLogger("sparkenc")


def load_model(path: str, context: JobContext) -> Any:
    directory = resolve_path(path, context.session)
    if not directory.is_directory():
        raise InvalidParameterError(f"There is no model directory at {path}. Save one with encode --model.")
    context.session.spark  # noqa: B018 - `load` uses the active session
    logger.info("Loading %s", path)
    model = sparkenc.load(directory.uri)
    if not hasattr(model, "describe"):
        raise InvalidParameterError(f"{path} contains an unfitted encoder. Save the model that its fit returns.")
    return model


def list_parts(model: Any) -> list[Any]:
    """Return the models that `model` combines, or `model` alone."""
    return getattr(model, "models", [model])


def stage_model(model: Any, path: str, context: JobContext) -> None:
    """Save `model` at the commit. A save keeps the earlier model loadable until the new one is complete."""
    directory = resolve_path(path, context.session)

    def save_model() -> None:
        logger.info("Saving the model to %s", path)
        with ExitStack() as rollback:
            if not directory.exists():
                rollback.callback(directory.delete)
            model.write().overwrite().save(directory.uri)
            rollback.pop_all()

    context.transaction.add_atomic_write(save_model)


def record_read_spec(model: Any, table: InputTable, roles: dict[str, str], null_values: list[str]) -> None:
    """Store in `model.notes` what `get_read_spec` needs to read later inputs like `table`."""
    types = {name: [column_type.name, column_type.style] for name, column_type in table.get_column_types().items()}
    model.notes.update(types=types, roles=roles, missing=null_values, normalizesText=True)


def get_read_spec(model: Any) -> ReadSpec:
    notes = model.notes
    derivations = [c.derivation for part in list_parts(model) for c in part._statistics.spec.inputs if c.derivation]
    source_roles = {each.source_name: "date" if isinstance(each, DatePart) else "binned" for each in derivations}
    return ReadSpec(
        roles={entry["column"]: "category" for entry in model.describe()} | notes.get("roles", {}) | source_roles,
        training_types={name: ColumnType(*fields) for name, fields in notes.get("types", {}).items()},
        training_null_values=notes.get("missing", []),
        # The command line fitted format 1 models on text that its reader had normalized.
        normalizes_categories="types" in notes and "normalizesText" not in notes,
        time_zones={each.source_name: each.time_zone for each in derivations if isinstance(each, DatePart)},
    )
