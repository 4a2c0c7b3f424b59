"""Categorical encoding for Spark ML, with no target leak by default.

Names load on first use, so that `sparkenc.local` and `sparkenc --help` never import pyspark.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sparkenc._api import *

__version__ = "0.2.0"

ENCODERS = {
    "auto": "CategoricalEncoder",
    "mean": "MeanEncoder",
    "label": "LabelEncoder",
    "frequency": "FrequencyEncoder",
    "onehot": "OneHotEncoder",
    "woe": "WoeEncoder",
    "quantile": "QuantileEncoder",
    "effect": "RandomEffectEncoder",
    "binary": "BinaryEncoder",
    "hashing": "HashingEncoder",
    "contrast": "ContrastEncoder",
}
__all__ = [*ENCODERS.values(), *(f"{name}Model" for name in ENCODERS.values())]
__all__ += ["CombinedModel", "checkLeakage", "combine", "compare", "load"]
_SUBMODULES = ("exceptions", "extension", "local", "mlflow")


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"sparkenc.{name}")
    if name not in __all__:
        raise AttributeError(f"module 'sparkenc' has no attribute {name!r}")
    return getattr(import_module("sparkenc._api"), name)


def __dir__() -> list[str]:
    return [*__all__, *_SUBMODULES, "__version__"]
