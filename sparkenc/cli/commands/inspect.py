"""`sparkenc inspect`: print the contents of a saved model, without Spark."""

from __future__ import annotations

from typing import Any

from sparkenc._export.inspection import format_saved_model
from sparkenc.cli.io.file_systems import resolve_local_path
from sparkenc.cli.options.job import Job
from sparkenc.local.loading import read_manifest


def run_command(job: Job) -> dict[str, Any]:
    directory = str(resolve_local_path(job.model))
    return {"model": job.model, "description": format_saved_model(directory), "manifest": read_manifest(directory)}
