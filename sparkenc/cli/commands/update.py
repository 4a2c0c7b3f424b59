"""`sparkenc update`: add a batch of training rows to a saved model."""

from __future__ import annotations

import logging
from typing import Any

from sparkenc._engine.schema.spec import SupervisedSpec
from sparkenc.cli.commands.apply import describe_model
from sparkenc.cli.commands.context import open_context
from sparkenc.cli.commands.models import get_read_spec, list_parts, load_model, stage_model
from sparkenc.cli.io.file_systems import resolve_path
from sparkenc.cli.io.ownership import require_replaceable_model
from sparkenc.cli.options.job import Job
from sparkenc.exceptions import InvalidDataError, InvalidParameterError

logger = logging.getLogger("sparkenc")


def run_command(job: Job) -> dict[str, Any]:
    with open_context(job) as context:
        model = load_model(job.model, context)
        if not hasattr(model, "update"):
            raise InvalidParameterError(
                f"{job.model} contains a {type(model).__name__}, which cannot be updated. Run encode on all rows."
            )
        context.transaction.add_check(lambda: require_replaceable_model(resolve_path(job.model, context.session)))
        table = context.read_dataset(context.datasets[0], get_read_spec(model))
        if not table.row_count:
            raise InvalidDataError(f"{job.input} has no rows to add to the model.")
        logger.info("Updating with %s rows", f"{table.row_count:,}")
        updated = model.update(table.training_frame, replace=bool(job.replace))
        is_changed = _has_new_rows(model, updated)
        result = {"input": job.input, "rows": table.row_count, "changed": is_changed, "model": job.model}
        if is_changed:
            stage_model(updated, job.model, context)
            context.commit()
    return describe_model(updated) | result


def _has_new_rows(model: Any, updated: Any) -> bool:
    """`update` keeps the statistics of a part that contains the batch. Supervised parts also compare the labels."""
    pairs = [
        (old._statistics, new._statistics) for old, new in zip(list_parts(model), list_parts(updated), strict=True)
    ]
    supervised_pairs = [(old, new) for old, new in pairs if isinstance(old.spec, SupervisedSpec)]
    return any(old is not new for old, new in supervised_pairs or pairs)
