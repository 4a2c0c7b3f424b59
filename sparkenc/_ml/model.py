"""The model that every encoder's model extends."""

from __future__ import annotations

import logging
import uuid
import weakref
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

from pyspark.sql import DataFrame, SparkSession

from sparkenc._engine.schema.columns import ColumnResolver
from sparkenc._engine.schema.spec import SupervisedSpec
from sparkenc._engine.spark.capabilities import require_dataframe
from sparkenc._engine.statistics.state import FittedStatistics
from sparkenc._engine.transform.encoding import Encoding, SumEncoding, list_output_names
from sparkenc._engine.transform.export import describe_categories
from sparkenc._engine.transform.outputs import compute_unseen_shares, encode_rows
from sparkenc._engine.transform.planner import can_skip_detection, plan_transform
from sparkenc._engine.transform.vectors import assemble_vector
from sparkenc._ml.base_model import BaseModel
from sparkenc._ml.column_params import ColumnParams
from sparkenc._ml.explanation import Explanation
from sparkenc._ml.params import ValidatedParam
from sparkenc._ml.validators import accept_literal
from sparkenc._persistence.content import ModelState, SavedContent
from sparkenc._text import suggest_name
from sparkenc.exceptions import InvalidParameterError, InvalidTypeError

if TYPE_CHECKING:
    from typing_extensions import Self

log = logging.getLogger("sparkenc")

ApplyAs = Literal["auto", "new", "training"]

# For each live DataFrame, the fits that it was given to. Transforming that same object needs no detection.
_FIT_IDS: weakref.WeakKeyDictionary[DataFrame, set[str]] = weakref.WeakKeyDictionary()
_TRANSFORM_PARAMS = ("applyAs", "handleInvalid", "stateDir")


def describe_row_key(statistics: FittedStatistics) -> str:
    """Return a sentence that names the row key, or nothing if the model needs none."""
    return f"Row key: {statistics.identity.row_key.describe()}." if statistics.identity else ""


class EncoderModel(BaseModel, ColumnParams):
    """Statistics and the encodings that read them. A model never reads the training data again.

    Attributes
    ----------
    lastDecision : str or None
        How the latest `transform` treated its rows.
    notes : dict
        The caller's own JSON data, which is saved with the model.
    """

    applyAs: ValidatedParam[ApplyAs] = ValidatedParam(
        "auto",
        accept_literal(ApplyAs),
        "Whether `transform` detects training rows, treats all rows as new (with no job), or as training rows.",
    )
    getApplyAs, setApplyAs = applyAs.create_accessors()

    def __init__(self, **values: Any) -> None:
        self._statistics: FittedStatistics
        self._encodings: list[Encoding] = []
        self._vector_inputs: dict[str, list[str]] = {}
        self._fit_params: dict[str, Any] = {}
        self._fit_id: str | None = None
        self.lastDecision: str | None = None
        super().__init__(**values)

    def getOutputCols(self) -> list[str]:  # type: ignore[override]
        """Return the columns that `transform` adds, in order, apart from an assembled vector."""
        return list_output_names(self._encodings)

    def describe(self) -> list[dict[str, Any]]:
        """Return the `column`, `encoding`, `levels` and `outputs` of each encoding of each column."""
        return [
            {
                "column": "(all)"
                if isinstance(encoding, SumEncoding)
                else self._statistics.spec.features[encoding.feature_index].name,
                "encoding": encoding.kind,
                "levels": self._statistics.tables[encoding.feature_index].cardinality
                if encoding.feature_hierarchy
                else None,
                "outputs": list_output_names([encoding]),
            }
            for encoding in self._encodings
        ]

    def explain(self) -> Explanation:
        """Return a table of each column's levels and encodings with the reason, and how training rows are encoded."""
        rows = [
            {
                "column": each["column"],
                "levels": each["levels"],
                "encodings": [each["encoding"]],
                "reason": "your choice",
            }
            for each in self.describe()
        ]
        spec = self._statistics.spec
        method = f"Training rows use {spec.target.description}." if isinstance(spec, SupervisedSpec) else ""
        return Explanation(rows, f"{method} {describe_row_key(self._statistics)}".strip())

    def statistics(self, col: str | list[str]) -> DataFrame:
        """Return each category with its `count`, the label's `mean`, and the `value` that a new row gets.

        Several means are numbered, and several values have the names of the outputs.

        Parameters
        ----------
        col : str or list of str
            An input, or the columns of a cross.
        """
        name, features = col if isinstance(col, str) else "_".join(col), self._list_table_features()
        index = next((index for index, each in features.items() if each.lower() == name.lower()), None)
        if index is None:
            raise InvalidParameterError(
                f"The model has no statistics for {col!r}. {suggest_name(name, features.values())}"
            )
        encodings = [each for each in self._encodings if each.feature_index == index and each.feature_hierarchy]
        return describe_categories(SparkSession.active(), self._statistics, encodings)

    def unseenShare(self, dataset: DataFrame) -> dict[str, float]:
        """Return the share of rows whose category training lacked, per column. This runs one job.

        Parameters
        ----------
        dataset : pyspark.sql.DataFrame
            Rows with the model's input columns.
        """
        require_dataframe(dataset, "unseenShare")
        features = self._list_table_features()
        shares = compute_unseen_shares(dataset, self._statistics, list(features)) if features else []
        return dict(zip(features.values(), shares, strict=True))

    def _update_as_part(self, dataset: DataFrame, replace: bool) -> Self:
        """Return this model for an updated `CombinedModel`."""
        if self._statistics.tables:
            raise InvalidTypeError(
                f"A {type(self).__name__} cannot be updated: its statistics are not additive. Fit again."
            )
        return self

    def _list_table_features(self) -> dict[int, str]:
        indices = sorted({encoding.feature_index for encoding in self._encodings if encoding.feature_hierarchy})
        return {index: self._statistics.spec.features[index].name for index in indices}

    def _transform(self, dataset: DataFrame) -> DataFrame:
        ColumnResolver(dataset).require_unused([*self.getOutputCols(), *self._vector_inputs])
        encoded = self._encode_rows(dataset)
        for name, input_names in self._vector_inputs.items():
            encoded = assemble_vector(encoded, input_names, name)
        return encoded

    def _encode_rows(self, df: DataFrame) -> DataFrame:
        statistics, refuses_unseen = self._statistics, self.getHandleInvalid() == "error"
        is_row_dependent = statistics.history or any(encoding.is_supervised for encoding in self._encodings)
        apply_as = self.getApplyAs() if is_row_dependent else "new"
        plan = plan_transform(df, statistics, apply_as, self._fit_id in _FIT_IDS.get(df, ()))
        self.lastDecision = plan.decision
        if statistics.identity or statistics.history:
            log.info("%s found %s", type(self).__name__, plan.decision)
        return encode_rows(plan.prepared, plan.statistics, self._encodings, plan.target, refuses_unseen, plan.scope)

    def _set(self, **values: Any) -> Self:
        super()._set(**values)
        if "stateDir" in values and self._fit_params:
            self._statistics = replace(self._statistics, state_directory=values["stateDir"])
        for name in values.keys() & self._fit_params.keys():
            if (value := self.getOrDefault(name)) != self._fit_params[name]:
                super()._set(**{name: self._fit_params[name]})
                self._change_fit_param(name, value)
                self._fit_params = self._fit_params | {name: value}  # Copies of the model share the dictionary.
                super()._set(**{name: value})
        return self

    def _change_fit_param(self, name: str, value: Any) -> None:
        """Only the names of the outputs can change after `fit`."""
        output_names = self.getOutputCols()
        if name not in ("outputCol", "outputCols"):
            raise InvalidParameterError(
                f"{name}={value!r} cannot be set on a fitted model. Set it on the encoder and fit again."
            )
        if name == "outputCol" and (len(output_names) != 1 or self._vector_inputs):
            self._vector_inputs = {value: next(iter(self._vector_inputs.values()), output_names)}
            return
        new_names = [value] if name == "outputCol" else value
        if len(new_names) != len(output_names):
            raise InvalidParameterError(f"outputCols={value!r} needs one name for each of {output_names!r}.")
        renamed = dict(zip(output_names, new_names, strict=True))
        self._encodings = [
            replace(each, output_names=[renamed.get(n, n) for n in each.output_names]) for each in self._encodings
        ]
        self._vector_inputs = {key: [renamed.get(n, n) for n in names] for key, names in self._vector_inputs.items()}

    def _register_fit_input(self, df: DataFrame) -> None:
        ColumnResolver(df).require_unused(self.getOutputCols())
        self._fit_id = uuid.uuid4().hex
        if can_skip_detection(df, self._statistics):
            _FIT_IDS.setdefault(df, set()).add(self._fit_id)

    def _get_content(self) -> SavedContent:
        params = self._get_set_values()
        params.pop("stateDir", None)  # The tables are saved too, and a model holds no path.
        extra = {"notes": self.notes, "vectors": self._vector_inputs}
        return SavedContent(params, extra, ModelState(self._statistics, self._encodings))

    @classmethod
    def _from_content(cls, uid: str, content: SavedContent) -> Self:
        model = super()._from_content(uid, content)
        if content.state:
            model._statistics, model._encodings = content.state.statistics, content.state.encodings
        model.notes, model._vector_inputs = content.extra.get("notes", {}), content.extra.get("vectors", {})
        model._fit_params = {p.name: model.getOrDefault(p) for p in model.params if p.name not in _TRANSFORM_PARAMS}
        return model
