"""Logging a fitted model as an MLflow pyfunc that requires neither pyspark nor Java."""

import decimal
import importlib.metadata
import os
import pickle
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from sparkenc._optional import import_optional
from sparkenc.exceptions import InvalidDataError, InvalidParameterError, InvalidTypeError
from sparkenc.local import LocalModel, SparseVector, load
from sparkenc.local.description import InputColumn
from sparkenc.local.frames import split_column_path
from sparkenc.local.steps import EncoderStep, list_optional_steps

__all__ = ["log_model"]

_RUNTIME_MODULES = ("cloudpickle", "narwhals", "numpy", "pandas", "pyarrow")
_SIGNATURE_TYPES = {"string": "string", "boolean": "boolean", "long": "long", "float": "double", "double": "double"}
# JSON has no such types, so a request holds these as text.
_TEXT_PARSERS = {"decimal": decimal.Decimal, **dict.fromkeys(["date", "timestamp", "timestamp_ntz"], pd.Timestamp)}


def log_model(
    model: Any,
    name: str = "model",
    *,
    predictor: Any = None,
    feature_columns: Sequence[str] | None = None,
    **options: Any,
) -> Any:
    """Log a fitted model to MLflow as a pyfunc, with a signature and a copy of the sparkenc package.

    Parameters
    ----------
    model : sparkenc model, PipelineModel, LocalModel or path
        The fitted encoders, or the local directory in which they are saved. A pipeline has the limits of
        `sparkenc.local.load`.
    name : str, default "model"
        The name of the logged model.
    predictor : object or callable, optional
        A Python model to apply after the encoders. It, or its `predict` method, is called with the feature matrix
        of `LocalModel.transform_to_numpy`. Without it, the pyfunc returns the encoders' outputs.
    feature_columns : list of str, optional
        The columns of the feature matrix. The default is the predictor's `feature_names_in_` if it has them, else
        that of `LocalModel.transform_to_numpy`.
    **options
        Passed to `mlflow.pyfunc.log_model`, such as `input_example`, `registered_model_name` or
        `extra_pip_requirements`. With a predictor, the signature takes its output type from `input_example`.

    Returns
    -------
    mlflow.models.model.ModelInfo
        The logged model, with its `model_uri`.
    """
    mlflow = import_optional("mlflow", "mlflow")
    pyfunc = _Pyfunc(_convert_to_local(model), predictor, feature_columns)
    if "signature" not in options:
        options["signature"] = _create_signature(mlflow, pyfunc, options.get("input_example"))
    options["code_paths"] = [str(Path(__file__).parent), *(options.get("code_paths") or [])]
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "model.pkl"
        path.write_bytes(import_optional("cloudpickle", "mlflow").dumps(pyfunc))
        # MLflow would infer a requirement on sparkenc itself, and on pyspark.
        if not options.keys() & {"pip_requirements", "conda_env"}:
            options["pip_requirements"] = [
                *_list_requirements(path),
                *(options.pop("extra_pip_requirements", None) or []),
            ]
        return mlflow.pyfunc.log_model(name=name, loader_module=__name__, data_path=str(path), **options)


def _load_pyfunc(data_path: str) -> "_Pyfunc":
    """MLflow calls this function of the `loader_module`."""
    return pickle.loads(Path(data_path).read_bytes())


class _Pyfunc:
    def __init__(self, model: LocalModel, predictor: Any, feature_columns: Sequence[str] | None) -> None:
        if predictor is None and feature_columns is not None:
            raise InvalidParameterError("feature_columns selects the input of predictor. Give both or neither.")
        if predictor is not None and not callable(getattr(predictor, "predict", predictor)):
            raise InvalidTypeError(f"predictor must be callable or have a predict method, got {type(predictor)}.")
        if type(predictor).__module__.startswith(("pyspark.", "xgboost.spark")):
            raise InvalidTypeError(f"predictor is a Spark model, {type(predictor).__name__}. Give a Python model.")
        self.model, self.predictor = model, predictor
        self.predictor_names = list(getattr(predictor, "feature_names_in_", []))
        self.feature_columns = feature_columns or self.predictor_names
        self.encoders = [step.data.description for step in model.steps if isinstance(step, EncoderStep)]
        self.inputs = {
            c.source_name: c.source for e in self.encoders for c in e.inputs if c.source_name in model.inputCols
        }

    def predict(self, model_input: pd.DataFrame, params: dict[str, Any] | None = None) -> Any:
        parsed = {
            name: _parse_texts(column, model_input[name])
            for name, column in self.inputs.items()
            if column.base_type in _TEXT_PARSERS and name in model_input
        }
        frame = model_input.assign(**parsed)
        if self.predictor is None:
            outputs = self.model.transform(frame)
            # MLflow would write a SparseVector to JSON as a list of its three fields.
            return outputs.apply(lambda column: column.map(_convert_to_list) if column.dtype == object else column)
        matrix = self.model.transform_to_numpy(frame, self.feature_columns)
        features = pd.DataFrame(matrix, columns=self.predictor_names) if self.predictor_names else matrix
        return getattr(self.predictor, "predict", self.predictor)(features)


def _convert_to_local(model: Any) -> LocalModel:
    """Return a local model that returns its outputs alone."""
    if isinstance(model, str | os.PathLike):
        return load(model, passthrough="none")
    if isinstance(model, LocalModel):
        return LocalModel(model.steps, model.predictor, passthrough="none")
    from sparkenc._ml.serving import convert_to_local

    return convert_to_local(model, passthrough="none")


def _parse_texts(column: InputColumn, values: pd.Series) -> pd.Series:
    def parse_value(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(parse_value, value))
        try:
            return _TEXT_PARSERS[column.base_type](value) if isinstance(value, str) else value
        except (ValueError, decimal.InvalidOperation):
            raise InvalidDataError(f"Cannot parse {value!r} in {column.name!r} as a {column.base_type}.") from None

    return pd.Series(list(map(parse_value, values)), values.index, dtype=object)


def _convert_to_list(vector: Any) -> list[float] | None:
    return None if vector is None else (vector.toArray() if isinstance(vector, SparseVector) else vector).tolist()


def _create_input_schema(types: Any, pyfunc: _Pyfunc) -> Any:
    model, specs = pyfunc.model, dict[str, Any]()
    output_names = {name for step in model.steps for name in step.output_names}
    optional_names = {name for step in list_optional_steps(model.steps) for name in step.input_names}
    for name in [*model.inputCols, *(name for name in pyfunc.feature_columns if name not in output_names)]:
        column, path = pyfunc.inputs.get(name), split_column_path(name)
        if len(path) > 1:
            # MLflow drops the columns that a signature lacks, and the name can be that of a column or of a field.
            specs |= {key: types.ColSpec(types.AnyType(), key, required=False) for key in (name, path[0])}
            continue
        data_type = _SIGNATURE_TYPES.get(column.sql_type) if column and not column.is_array else None
        # MLflow accepts a null in an integer column only if the column is optional.
        is_required = data_type != "long" and name not in optional_names
        specs[name] = types.ColSpec(data_type or types.AnyType(), name, required=is_required)
    return types.Schema(list(specs.values()))


def _create_output_schema(types: Any, pyfunc: _Pyfunc) -> Any:
    scalar_types = {
        name: "integer" if encoding.is_integer and feature.handle_missing != "null" else "double"
        for description in pyfunc.encoders
        for feature in description.features
        for encoding in feature.encodings
        for name in encoding.output_names
        if not encoding.is_vector
    }
    scalar_types |= {name: "double" for description in pyfunc.encoders for name in description.summed_outputs}
    vector_type, optional_steps = types.Array(types.DataType.double), list_optional_steps(pyfunc.model.steps)
    specs = [
        types.ColSpec(scalar_types.get(name, vector_type), name, required=step not in optional_steps)
        for step in pyfunc.model.steps
        for name in step.output_names
    ]
    return types.Schema(specs)


def _create_signature(mlflow: Any, pyfunc: _Pyfunc, input_example: Any) -> Any:
    types, outputs = import_optional("mlflow.types.schema", "mlflow"), None
    if pyfunc.predictor is None:
        outputs = _create_output_schema(types, pyfunc)
    elif input_example is not None:
        example = pd.DataFrame([input_example] if isinstance(input_example, dict) else input_example)
        outputs = mlflow.models.infer_signature(model_output=pyfunc.predict(example)).outputs
    return mlflow.models.ModelSignature(_create_input_schema(types, pyfunc), outputs)


def _list_requirements(pickle_path: Path) -> list[str]:
    """Pin the libraries of local scoring, and those whose classes the pickle contains."""
    modules = set(_RUNTIME_MODULES)

    class RecordingUnpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            modules.add(module.partition(".")[0])
            return super().find_class(module, name)

    with pickle_path.open("rb") as file:
        RecordingUnpickler(file).load()
    distributions = importlib.metadata.packages_distributions()
    names = {name for module in modules - {"sparkenc"} for name in distributions.get(module, [])}
    return [f"{name}=={importlib.metadata.version(name)}" for name in sorted(names)]
