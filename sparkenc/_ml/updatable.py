"""The models that take further rows without reading the earlier ones."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING

from pyspark.sql import DataFrame

from sparkenc._engine.spark.capabilities import require_dataframe
from sparkenc._engine.statistics.updating import CodedFeatures, update_statistics
from sparkenc._engine.transform.context import ExpressionContext
from sparkenc._ml.model import EncoderModel

if TYPE_CHECKING:
    from typing_extensions import Self


class UpdatableModel(EncoderModel):
    """A model whose statistics are additive."""

    def update(self, dataset: DataFrame, replace: bool = False) -> Self:
        """Return a new model with the statistics of the earlier rows and these together.

        The earlier rows are not read. Rows that the model already holds are not counted again. Existing codes and
        the output columns stay as they are.

        Parameters
        ----------
        dataset : pyspark.sql.DataFrame
            Further training rows, with the columns that `fit` used.
        replace : bool, default False
            For a model with `orderCol`: `dataset` takes the place of the earlier rows in the periods that it covers.
            Use it for late labels, corrections and reruns.
        """
        require_dataframe(dataset, "update")
        model = self.copy()
        model._statistics = update_statistics(self._statistics, dataset, self._find_coded_features(), replace)
        model.notes, model._fit_id, model.lastDecision = copy.deepcopy(self.notes), None, None
        return model

    def _update_as_part(self, dataset: DataFrame, replace: bool) -> Self:
        return self.update(dataset, replace)

    def _find_coded_features(self) -> CodedFeatures:
        """A mapping, a shared vocabulary and outputs of a fixed width leave no code for a new category."""
        context = ExpressionContext(self._statistics)
        coded = [
            encoding
            for encoding in self._encodings
            if any(
                each.source == "code" for formula in encoding.build_formulas(context) for each in formula.dependencies
            )
        ]
        fixed_indices = {encoding.feature_index for encoding in coded if not encoding.accepts_new_codes}
        growing_indices = set(self._statistics.code_assignment.feature_indices) - fixed_indices
        return CodedFeatures(sorted({encoding.feature_index for encoding in coded}), sorted(growing_indices))
