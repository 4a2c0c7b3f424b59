"""What all fitted models share, whether they hold statistics or other models."""

from __future__ import annotations

import html
from typing import Any

from pyspark.ml import Model
from pyspark.sql import DataFrame

from sparkenc._engine.spark.capabilities import require_dataframe
from sparkenc._ml.explanation import format_html_table, format_output_cells
from sparkenc._ml.saveable import Saveable
from sparkenc._ml.serving import ServingMixin
from sparkenc._text import format_table


class BaseModel(ServingMixin, Saveable, Model):
    def __init__(self, **values: Any) -> None:
        self.notes: dict[str, Any] = {}
        super().__init__(**values)

    def transform(self, dataset: DataFrame, params: dict[Any, Any] | None = None) -> DataFrame:
        """Return `dataset` with the output columns added.

        Parameters
        ----------
        dataset : pyspark.sql.DataFrame
            Training rows, new rows or a stream.
        params : dict, optional
            Values that override this model's for the call, by `Param`.
        """
        require_dataframe(dataset, "transform")
        return super().transform(dataset, params)

    def describe(self) -> list[dict[str, Any]]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"{super().__repr__()}\n{format_table(format_output_cells(self.describe()), right_aligned=[1])}"

    def _repr_html_(self) -> str:
        title = html.escape(super().__repr__())
        return f"<p><code>{title}</code></p>{format_html_table(format_output_cells(self.describe()))}"
