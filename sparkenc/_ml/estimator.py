"""The estimator that every encoder extends."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, ClassVar, Generic, TypeVar, overload

from pyspark.ml import Estimator
from pyspark.sql import DataFrame

from sparkenc._engine.schema.columns import ColumnResolver
from sparkenc._engine.schema.naming import build_prefix
from sparkenc._engine.schema.resolution import attach_time, resolve_features
from sparkenc._engine.schema.spec import FitSpec
from sparkenc._engine.spark.capabilities import require_dataframe
from sparkenc._engine.statistics.codes import CodeAssignment
from sparkenc._engine.statistics.fitting import compute_statistics, finalize_statistics
from sparkenc._engine.statistics.state import FittedStatistics
from sparkenc._engine.statistics.width import OutputWidthLimit
from sparkenc._engine.transform.encoding import Encoding, expand_variants
from sparkenc._ml.column_params import ColumnParams
from sparkenc._ml.model import EncoderModel
from sparkenc._ml.saveable import Saveable
from sparkenc._persistence.content import ModelState, SavedContent
from sparkenc.exceptions import InvalidDataError, InvalidParameterError

M = TypeVar("M", bound=EncoderModel)


class Encoder(Saveable, ColumnParams, Estimator[M], Generic[M]):
    """The base class of encoders: rows to statistics to encodings.

    A subclass sets `_model_class` and `_output_suffix`, and implements `_build_encodings`.
    """

    _model_class: ClassVar[type[Any]]
    _output_suffix: ClassVar[str]
    _allows_arrays: ClassVar[bool] = True

    def __init__(self, **values: Any) -> None:
        super().__init__(**values)
        self._validate_params()

    @overload
    def fit(self, dataset: DataFrame, params: dict[Any, Any] | None = None) -> M: ...

    @overload
    def fit(self, dataset: DataFrame, params: list[dict[Any, Any]] | tuple[dict[Any, Any]]) -> list[M]: ...

    def fit(self, dataset: DataFrame, params: Any = None) -> M | list[M]:
        """Compute the statistics of the training rows, and return the fitted model.

        Parameters
        ----------
        dataset : pyspark.sql.DataFrame
            The training rows.
        params : dict or list of dict, optional
            Values that override this encoder's, by `Param`. A list gives a model for each entry.
        """
        require_dataframe(dataset, "fit")
        return super().fit(dataset, params)

    def _build_encodings(
        self, statistics: FittedStatistics, feature_index: int, name: str, reserved_names: set[str]
    ) -> list[Encoding]:
        """`name` is the output's name or prefix. Names made from data must avoid `reserved_names`, in lower case."""
        raise NotImplementedError

    def _fit(self, dataset: DataFrame) -> M:
        self._validate_params()
        if dataset.isStreaming:
            raise InvalidDataError(
                "fit was given a stream. Fit on a batch DataFrame; the model then transforms streams."
            )
        encoder = self._derive_inputs(dataset)
        encoder._check_column_names(dataset.columns)
        return encoder._fit_batch(dataset)

    def _fit_batch(self, df: DataFrame) -> M:
        feature_columns = self._list_feature_columns()
        if not feature_columns:
            raise InvalidParameterError(f"{type(self).__name__} has no columns to encode. Set inputCols or crosses.")
        names = self._name_outputs()
        if self._output_suffix:  # Without a suffix, the names are only prefixes.
            ColumnResolver(df).require_unused(names)
        statistics = self._compute_statistics(df, self._resolve_spec(df, feature_columns))
        reserved_names, encodings = {name.lower() for name in df.columns}, []
        for index, name in enumerate(names):
            new_encodings = expand_variants(
                self._build_encodings(statistics, index, name, reserved_names), statistics.spec
            )
            reserved_names |= {output.lower() for encoding in new_encodings for output in encoding.output_names}
            encodings += new_encodings
        return self._create_model(df, ModelState(statistics, encodings), {})

    def _resolve_spec(self, df: DataFrame, feature_columns: list[list[str]]) -> FitSpec:
        config = replace(self._get_category_config(), allows_arrays=self._allows_arrays)
        return attach_time(df, resolve_features(df, feature_columns, config), self._get_time_config())

    def _compute_statistics(self, df: DataFrame, spec: FitSpec) -> FittedStatistics:
        return finalize_statistics(df.sparkSession, self._aggregate_rows(df, spec), CodeAssignment())

    def _aggregate_rows(self, df: DataFrame, spec: FitSpec, limit: OutputWidthLimit | None = None) -> FittedStatistics:
        state_directory = self.getOrDefault("stateDir") if self.hasParam("stateDir") else None
        return compute_statistics(df, spec, state_directory, limit)

    def _create_model(self, df: DataFrame, state: ModelState, extra: dict[str, Any]) -> M:
        # The model takes this uid, because grid parameters find their stage by it.
        model = self._model_class._from_content(self.uid, SavedContent(self._get_set_values(), extra, state))
        model._register_fit_input(df)
        return model

    def _name_outputs(self) -> list[str]:
        """Return the name or prefix of each feature's outputs."""
        names, feature_columns = self._list_names("outputCol"), self._list_feature_columns()
        input_count = len(self._list_input_names())
        if len(names) not in (0, input_count, len(feature_columns)):
            raise InvalidParameterError(
                f"outputCols={names!r} does not match the {input_count} input columns and "
                f"{len(feature_columns) - input_count} crosses. Give one name for each."
            )
        return names + [build_prefix(columns) + self._output_suffix for columns in feature_columns[len(names) :]]
