"""The model that scores pandas, Polars and Arrow data and dictionaries."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, Literal, TypeVar, get_args

import numpy as np
import pandas as pd

from sparkenc._reporting.pages import ReportPath
from sparkenc._text import format_names
from sparkenc.exceptions import InvalidDataError, InvalidParameterError, InvalidTypeError
from sparkenc.local.drift import measure_drift
from sparkenc.local.frames import Frame, find_column
from sparkenc.local.pipelines import SparkStage
from sparkenc.local.steps import AssemblerStep, EncoderStep, Step, list_optional_steps

Passthrough = Literal["all", "unused", "none"]
FrameT = TypeVar("FrameT")


class LocalModel:
    """A fitted model that scores without Spark. Create it with `sparkenc.local.load` or `model.toLocal()`.

    It can be pickled, and it is a fitted transformer for a scikit-learn `Pipeline`. Every row is encoded as a new
    row, so a supervised encoding of a training row contains that row's own label.

    Parameters
    ----------
    steps : list
        The encoders and vector assemblers, in order.
    predictor : SparkStage, optional
        The final stage of the Spark pipeline, which this model does not run.
    passthrough : {"all", "unused", "none"}, default "all"
        The input columns that are returned before the outputs: all, those that the model does not read, or none.

    Attributes
    ----------
    inputCols : list of str
        The columns that the model reads.
    outputCols : list of str
        The columns that the encoders add. Assembled feature vectors are not listed.
    """

    def __init__(
        self, steps: list[Step], predictor: SparkStage | None = None, passthrough: Passthrough = "all"
    ) -> None:
        self.steps, self.predictor = steps, predictor
        self._optional_steps = list_optional_steps(steps)
        self.set_params(passthrough=passthrough)
        self._added_names = dict.fromkeys(name for step in steps for name in step.output_names)
        read_names = dict.fromkeys(name for step in steps for name in step.input_names)
        self.inputCols = [name for name in read_names if not find_column(name, self._added_names)]
        self.outputCols = [name for step in steps if isinstance(step, EncoderStep) for name in step.output_names]

    def transform(self, frame: FrameT) -> FrameT:
        """Encode a table.

        Parameters
        ----------
        frame : pandas.DataFrame, polars.DataFrame or pyarrow.Table
            The rows to encode. They are not modified.

        Returns
        -------
        pandas.DataFrame, polars.DataFrame or pyarrow.Table
            The same kind as `frame`, with the `passthrough` columns and then the outputs.
        """
        scored = self._score_frame(frame)
        return scored.to_native(self._select_passthrough(scored.input_names))

    def transform_row(self, row: Mapping[str, Any]) -> dict[str, Any]:
        """Encode one row.

        Parameters
        ----------
        row : mapping
            The value of each column, by name.

        Returns
        -------
        dict
            The `passthrough` entries and then the outputs.
        """
        if not isinstance(row, Mapping):
            raise InvalidTypeError(f"row must be a dictionary, got {type(row).__name__}. Use transform for a table.")
        scored, result = dict(row), {name: row[name] for name in self._select_passthrough(row)}
        for step in self._select_steps(row):
            outputs = step.score_row(scored)
            scored |= outputs
            result |= outputs
        return result

    def transform_to_numpy(self, frame: Any, columns: Sequence[str] | None = None) -> np.ndarray:
        """Encode a table, and return the feature matrix for a predictor.

        Parameters
        ----------
        frame : pandas.DataFrame, polars.DataFrame or pyarrow.Table
            The rows to encode.
        columns : list of str, optional
            The numeric and vector columns to concatenate, from the inputs or the outputs. The default is the
            `featuresCol` of the pipeline's predictor, else the last assembled vector, else `outputCols`.

        Returns
        -------
        numpy.ndarray
            A dense float matrix with one row per row of `frame`, and NaN for null.
        """
        if isinstance(columns, str):
            raise InvalidTypeError(f"columns must be a list of names, got {columns!r}. Pass [{columns!r}].")
        scored = self._score_frame(frame)
        return np.hstack([scored.read_matrix(name) for name in columns or self._get_feature_columns()])

    def drift(self, frame: Any, report: ReportPath | None = None) -> pd.DataFrame:
        """Compare the categories of a table with those of the training data.

        Parameters
        ----------
        frame : pandas.DataFrame, polars.DataFrame or pyarrow.Table
            The rows to compare.
        report : str or os.PathLike, optional
            A local HTML file to write, with plots of each column.

        Returns
        -------
        pandas.DataFrame
            One row per encoded input, with `column`, `unseen_share`, `null_share`, `training_null_share`, `psi`
            and `top_unseen`.
        """
        encoders = [step.data for step in self.steps if isinstance(step, EncoderStep)]
        return measure_drift(encoders, Frame(frame), report)

    def fit(self, X: Any, y: Any = None) -> LocalModel:
        """Record the column names for `get_feature_names_out`. The encodings do not change.

        Parameters
        ----------
        X : pandas.DataFrame, polars.DataFrame or pyarrow.Table
            The rows that a scikit-learn `Pipeline` is fitted on.
        y : array-like, optional
            Ignored.

        Returns
        -------
        LocalModel
            This model.
        """
        self.feature_names_in_ = np.array(Frame(X).input_names, object)
        return self

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> np.ndarray:
        """Return the names of the columns that `transform` returns.

        Parameters
        ----------
        input_features : list of str, optional
            The columns of the input. The default is those given to `fit`, else `inputCols`.

        Returns
        -------
        numpy.ndarray
            The names, as an array of objects.
        """
        names = list(getattr(self, "feature_names_in_", self.inputCols) if input_features is None else input_features)
        output_names = [name for step in self._select_steps(names) for name in step.output_names]
        return np.array([*self._select_passthrough(names), *output_names], object)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters that scikit-learn can set.

        Parameters
        ----------
        deep : bool, default True
            Ignored, because the model contains no scikit-learn estimator.

        Returns
        -------
        dict
            The value of `passthrough`.
        """
        return {"passthrough": self.passthrough}

    def set_params(self, *, passthrough: Passthrough | None = None) -> LocalModel:
        """Set the parameters.

        Parameters
        ----------
        passthrough : {"all", "unused", "none"}, optional
            The input columns that are returned before the outputs.

        Returns
        -------
        LocalModel
            This model.
        """
        if passthrough is not None:
            if passthrough not in get_args(Passthrough):
                raise InvalidParameterError(f"passthrough must be one of {get_args(Passthrough)}, got {passthrough!r}.")
            self.passthrough = passthrough
        return self

    def set_output(self, *, transform: str | None = None) -> LocalModel:
        """Accept scikit-learn's output setting. `transform` already returns the kind of table that it is given.

        Parameters
        ----------
        transform : str, optional
            Ignored.

        Returns
        -------
        LocalModel
            This model.
        """
        return self

    def __repr__(self) -> str:
        steps = format_names(step.name for step in self.steps)
        stop = f", stops_before={self.predictor.class_name}" if self.predictor else ""
        inputs, outputs = (format_names(map(repr, names)) for names in (self.inputCols, self._added_names))
        return f"LocalModel(steps=[{steps}]{stop}, inputs=[{inputs}], outputs=[{outputs}])"

    def __sklearn_clone__(self) -> LocalModel:
        """A clone stays fitted, because scikit-learn cannot fit it again."""
        return LocalModel(self.steps, self.predictor, self.passthrough)

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        input_tags = InputTags(allow_nan=True, categorical=True, string=True)
        return Tags(None, TargetTags(required=False), TransformerTags(preserves_dtype=[]), input_tags=input_tags)

    def _score_frame(self, data: Any) -> Frame:
        frame = Frame(data)
        for step in self._select_steps(frame.input_names):
            frame.outputs |= step.score_frame(frame)
        return frame

    def _select_steps(self, input_names: Collection[Any]) -> Iterator[Step]:
        for name in self._added_names.keys() & input_names:
            raise InvalidDataError(f"The output name {name!r} is already in use. Rename or drop that column.")
        for step in self.steps:
            if step not in self._optional_steps or find_column(step.input_names[0], [*input_names, *self._added_names]):
                yield step

    def _select_passthrough(self, input_names: Collection[Any]) -> list[Any]:
        if self.passthrough != "unused":
            return list(input_names) if self.passthrough == "all" else []
        used_names = {location[0] for name in self.inputCols if (location := find_column(name, input_names))}
        return [name for name in input_names if name not in used_names]

    def _get_feature_columns(self) -> list[str]:
        if self.predictor:
            return self.predictor.params.get("features_cols") or [self.predictor.params["featuresCol"]]
        vector_names = [step.output_names[0] for step in self.steps if isinstance(step, AssemblerStep)]
        return vector_names[-1:] or self.outputCols
