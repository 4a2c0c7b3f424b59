"""Which stages of a Spark pipeline run without Spark."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sparkenc.exceptions import InvalidTypeError
from sparkenc.local.steps import AssemblerStep, Step

_logger = logging.getLogger("sparkenc")


@dataclass(frozen=True)
class SparkStage:
    """A stage from another library: its class name, and its parameters with their defaults."""

    class_name: str
    params: dict[str, Any]


def convert_stages(stages: Sequence[Step | SparkStage]) -> tuple[list[Step], SparkStage | None]:
    """Return the steps of a pipeline, and its final predictor if it has one."""
    predictor = stages[-1] if stages else None
    if not isinstance(predictor, SparkStage) or not {"featuresCol", "predictionCol"} <= predictor.params.keys():
        predictor = None
    steps = [_convert_stage(stage) for stage in (stages[:-1] if predictor else stages)]
    if not steps:
        raise InvalidTypeError("The pipeline has no sparkenc stage and no VectorAssembler, so nothing runs locally.")
    if predictor:
        _logger.warning(
            "The local model stops before the final stage, %s. Pass the result of transform_to_numpy to that "
            "predictor's Python counterpart.",
            predictor.class_name,
        )
    return steps, predictor


def _convert_stage(stage: Step | SparkStage) -> Step:
    if not isinstance(stage, SparkStage):
        return stage
    if stage.class_name != "VectorAssembler":
        raise InvalidTypeError(
            f"The pipeline stage {stage.class_name} cannot run without Spark. Only sparkenc models, VectorAssembler "
            "and one final predictor are supported. Remove the stage, or load a sparkenc stage by itself."
        )
    # handleInvalid="skip" raises too, because callers match outputs to rows by position.
    keeps_nulls = stage.params["handleInvalid"] == "keep"
    return AssemblerStep(stage.params["inputCols"], stage.params["outputCol"], keeps_nulls)
