"""Contrast codings, and the thermometer code of ordered categories."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow.compute as pc

from sparkenc._config.limits import (
    MAX_POLYNOMIAL_CARDINALITY,
)
from sparkenc._engine.spark import sql
from sparkenc._engine.statistics.layout import CODE_INDEX
from sparkenc._engine.statistics.state import FittedStatistics
from sparkenc._engine.statistics.width import OutputWidthLimit
from sparkenc._engine.transform.context import ExpressionContext
from sparkenc._engine.transform.encoding import Encoding, saved_as
from sparkenc._ml.coded import CodedEncoder, CodedModel, CodeParams
from sparkenc._ml.params import ValidatedParam
from sparkenc._ml.validators import accept_literal
from sparkenc.exceptions import InvalidDataError

Contrast = Literal["sum", "helmert", "difference", "polynomial", "thermometer"]


@dataclass(frozen=True)
class ContrastEncoding(Encoding):
    contrast: str = saved_as("contrast")

    kind = "contrast"

    def build_expressions(self, context: ExpressionContext) -> list[str]:
        code, level_count = context.format_code(self.feature_index), len(self.output_names) + 1
        polynomials = _compute_polynomials(level_count) if self.contrast == "polynomial" else None

        def format_contrast(j: int) -> str:
            if polynomials is not None:
                return f"{sql.format_array(map(sql.format_double, polynomials[j + 1]))}[{code}]"
            return {
                "sum": f"int({code} = {j}) - int({code} = {level_count - 1})",
                "helmert": f"IF({code} = {j + 1}, {j + 1}, -int({code} <= {j}))",
                "difference": f"{sql.format_double((j + 1) / level_count)} - int({code} <= {j})",
                "thermometer": f"int({code} > {j})",
            }[self.contrast]

        return [f"IF({code} < {level_count}, double({format_contrast(j)}), 0D)" for j in range(level_count - 1)]


def _compute_polynomials(level_count: int) -> np.ndarray:
    """Return orthonormal polynomials over equally spaced levels, by degree. The recurrence keeps them stable."""
    x = np.linspace(-1, 1, level_count)
    basis = np.full((1, level_count), level_count**-0.5)
    for _ in range(level_count - 1):
        polynomial = x * basis[-1]
        for _ in range(2):
            polynomial -= basis.T @ (basis @ polynomial)
        basis = np.vstack([basis, polynomial / np.linalg.norm(polynomial)])
    return basis


class _ContrastParams(CodeParams):
    contrast: ValidatedParam[Contrast] = ValidatedParam(
        "sum",
        accept_literal(Contrast),
        'The coding. "difference" is the backward difference, and "thermometer" sets one more output per level.',
    )
    getContrast, setContrast = contrast.create_accessors()


class ContrastEncoderModel(CodedModel, _ContrastParams):
    """A fitted `ContrastEncoder`."""


class ContrastEncoder(_ContrastParams, CodedEncoder[ContrastEncoderModel]):
    """Encodes k categories as k - 1 contrasts, in `<col>_contrast_0` and so on. An unseen one is all zeros.

    Examples
    --------
    >>> df = spark.createDataFrame([("medium",), ("low",), ("high",)], ["risk"])
    >>> encoder = ContrastEncoder(inputCol="risk", contrast="thermometer", mapping=["low", "medium", "high"])
    >>> encoder.fit(df).transform(df).first()
    Row(risk='medium', risk_contrast_0=1.0, risk_contrast_1=0.0)
    """

    _model_class = ContrastEncoderModel
    _output_suffix = "_contrast"
    _allows_arrays = False

    def _get_width_limit(self) -> OutputWidthLimit:
        return OutputWidthLimit("Set maxCategories or minCount, or choose MeanEncoder.", dropped_count=1)

    def _build_encodings(
        self, statistics: FittedStatistics, feature_index: int, name: str, reserved_names: set[str]
    ) -> list[Encoding]:
        table, contrast = statistics.tables[feature_index], self.getContrast()
        level_count = table.code_count
        if contrast == "polynomial" and level_count > MAX_POLYNOMIAL_CARDINALITY:
            raise InvalidDataError(
                f"The column {statistics.spec.features[feature_index].name!r} has {level_count:,} levels, and "
                f"polynomial contrasts allow {MAX_POLYNOMIAL_CARDINALITY}. Use LabelEncoder for so many."
            )
        if contrast in ("thermometer", "polynomial"):  # On an ordinal scale, a null that sorts last is not the top.
            is_null = pc.list_element(table.driver_rows["v"], 0).is_null().to_numpy()
            is_last = table.driver_statistics[:, CODE_INDEX] == level_count - 1
            level_count -= bool(is_last.any() and is_null[is_last].all())
        return [ContrastEncoding(feature_index, [f"{name}_{j}" for j in range(level_count - 1)], contrast)]
