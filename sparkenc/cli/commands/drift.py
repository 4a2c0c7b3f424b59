"""The drift of an input from the training data, and the limit that `--max-drift` sets on it."""

from __future__ import annotations

import json
import logging
from typing import Any

from sparkenc._text import format_names
from sparkenc.cli.io.input_table import InputTable
from sparkenc.cli.options.job import Job
from sparkenc.exceptions import InvalidDataError, InvalidParameterError

logger = logging.getLogger("sparkenc")


def measure_drift(model: Any, table: InputTable, job: Job) -> dict[str, Any]:
    """Return the `drift` and `unseen` entries of the result, or raise if a PSI exceeds `job.max_drift`."""
    if not table.row_count:
        return {"drift": [], "unseen": {}}
    logger.info("Measuring the drift of %s", job.input)
    records = json.loads(model.drift(table.frame).to_json(orient="records"))  # NaN becomes None.
    measured_records = [record for record in records if record["psi"] is not None]
    if job.max_drift is not None:
        _require_limited_drift(measured_records, job.input, job.max_drift)
    unseen_shares = {record["column"]: record["unseen_share"] for record in measured_records}
    if any(entry["levels"] is not None and entry["column"] not in unseen_shares for entry in model.describe()):
        unseen_shares = model.unseenShare(table.frame) | unseen_shares  # `drift` has no rows for crosses.
    return {"drift": records, "unseen": unseen_shares}


def _require_limited_drift(records: list[dict[str, Any]], input_name: str, max_psi: float) -> None:
    if not records:
        raise InvalidParameterError("--max-drift requires category counts, and a hashing model has none. Remove it.")
    if descriptions := [
        f"{record['column']!r} (PSI {record['psi']:.3g}, {record['unseen_share']:.1%} unseen, "
        f"{record['null_share']:.1%} null)"
        for record in records
        if record["psi"] > max_psi
    ]:
        raise InvalidDataError(
            f"The drift of {input_name} exceeds --max-drift {max_psi:g} in {format_names(descriptions)}. "
            "No output was written. Check the input, fit the model again, or raise the limit."
        )
