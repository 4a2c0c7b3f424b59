"""`sparkenc encode`: fit the encoders, and write the training data and any further inputs."""

from __future__ import annotations

import logging
from functools import partial
from typing import Any

import sparkenc
from sparkenc.cli.commands.apply import apply_model, describe_model, stage_encoded_rows
from sparkenc.cli.commands.context import open_context
from sparkenc.cli.commands.models import record_read_spec, stage_model
from sparkenc.cli.commands.training_summary import summarize_training
from sparkenc.cli.encoders import build_encoders, get_column_roles, get_optional_roles, set_text_parameters
from sparkenc.cli.io.reader import ReadSpec
from sparkenc.cli.io.targets import require_writable_model
from sparkenc.cli.options.job import Job
from sparkenc.exceptions import InvalidParameterError

logger = logging.getLogger("sparkenc")


def run_command(job: Job) -> dict[str, Any]:
    if job.max_drift is not None and not job.apply:
        raise InvalidParameterError("--max-drift applies to the entries of 'apply', and the job has none. Remove it.")
    encoders = build_encoders(job)
    roles = get_column_roles(job, encoders)
    with open_context(job) as context:
        if job.model:
            context.transaction.add_check(partial(require_writable_model, job, context.session))
        training_dataset, *other_datasets = context.datasets
        table = context.read_dataset(training_dataset, ReadSpec(roles, optional_roles=get_optional_roles(encoders)))
        set_text_parameters(encoders, job, training_dataset.source.is_delimited, context.session.spark)
        logger.info("Fitting on %s rows", f"{table.row_count:,}")
        training_frame = table.training_frame
        models = [encoder.fit(training_frame) for encoder in encoders]
        model = models[0] if len(models) == 1 else sparkenc.combine(models)
        record_read_spec(model, table, roles, job.missing)

        frames = [stage_encoded_rows(model, table, job, context)]
        frames += [apply_model(model, dataset, context) for dataset in other_datasets]
        result = (
            describe_model(model) | summarize_training(model, table, roles) | {"frames": frames, "model": job.model}
        )
        if job.model:
            stage_model(model, job.model, context)
        context.commit()
    return result
