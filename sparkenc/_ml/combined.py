"""Several models as one."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from pyspark.sql import DataFrame

from sparkenc._ml.base_model import BaseModel
from sparkenc._ml.explanation import Explanation
from sparkenc._ml.model import EncoderModel
from sparkenc._persistence.content import SavedContent
from sparkenc.exceptions import InvalidParameterError

if TYPE_CHECKING:
    from typing_extensions import Self


class CombinedModel(BaseModel):
    """Applies several models in turn. `combine` creates it.

    Attributes
    ----------
    models : list
        The fitted models.
    notes : dict
        The caller's own JSON data, which is saved with the model.
    """

    def __init__(self) -> None:
        self.models: list[EncoderModel] = []
        super().__init__()

    @property
    def lastDecision(self) -> str | None:
        """How the latest `transform` treated its rows."""
        detecting_models = [
            model for model in self.models if model._statistics.identity or model._statistics.history
        ] or self.models
        return "; ".join(dict.fromkeys(filter(None, (model.lastDecision for model in detecting_models)))) or None

    def getOutputCols(self) -> list[str]:
        """Return the columns that `transform` adds, in order."""
        return [name for model in self.models for name in model.getOutputCols()]

    def describe(self) -> list[dict[str, Any]]:
        """Return the `column`, `encoding`, `levels` and `outputs` of each encoding of each column."""
        return [entry for model in self.models for entry in model.describe()]

    def explain(self) -> Explanation:
        """Return the explanations of all models as one table."""
        explanations = [model.explain() for model in self.models]
        settings = " ".join(dict.fromkeys(each.settings for each in explanations if each.settings))
        return Explanation([row for each in explanations for row in each.rows], settings)

    def unseenShare(self, dataset: DataFrame) -> dict[str, float]:
        """Return the share of rows whose category training lacked, per column.

        Parameters
        ----------
        dataset : pyspark.sql.DataFrame
            Rows with the input columns of all models.
        """
        return {name: share for model in self.models for name, share in model.unseenShare(dataset).items()}

    def update(self, dataset: DataFrame, replace: bool = False) -> Self:
        """Return a new model in which each of the models is updated with further rows.

        Parameters
        ----------
        dataset : pyspark.sql.DataFrame
            Further training rows, with the columns that each `fit` used.
        replace : bool, default False
            Replace the periods that `dataset` covers. Each model that counts rows then needs `orderCol`.
        """
        combined = self.copy()
        combined.models = [model._update_as_part(dataset, replace) for model in self.models]
        combined.notes = copy.deepcopy(self.notes)
        return combined

    def _transform(self, dataset: DataFrame) -> DataFrame:
        for model in self.models:
            dataset = model.transform(dataset)
        return dataset

    def _get_content(self) -> SavedContent:
        return SavedContent({}, {"notes": self.notes}, parts=self.models)

    @classmethod
    def _from_content(cls, uid: str, content: SavedContent) -> Self:
        model = super()._from_content(uid, content)
        model.models, model.notes = content.parts, content.extra["notes"]
        return model


def combine(models: Iterable[EncoderModel]) -> CombinedModel:
    """Return one model that adds the outputs of all `models`.

    Parameters
    ----------
    models : iterable of fitted models
        Models that were fitted on the same DataFrame, with distinct output names.

    Examples
    --------
    >>> from sparkenc import FrequencyEncoder, LabelEncoder
    >>> df = spark.createDataFrame([("a",), ("b",)], ["city"])
    >>> combine([encoder(inputCol="city").fit(df) for encoder in (LabelEncoder, FrequencyEncoder)]).getOutputCols()
    ['city_label', 'city_freq']
    """
    combined = CombinedModel()
    combined.models = list(models)
    names = [name.lower() for name in combined.getOutputCols()]
    if repeated := [name for name in combined.getOutputCols() if names.count(name.lower()) > 1]:
        raise InvalidParameterError(
            f"Two of the models have an output named {repeated[0]!r}. Give one other outputCols."
        )
    return combined
