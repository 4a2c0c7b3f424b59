"""The API for writing an encoder outside the package. docs/extending.md has an example."""

from sparkenc._engine.statistics.state import FittedStatistics
from sparkenc._engine.transform.context import ExpressionContext
from sparkenc._engine.transform.encoding import Encoding
from sparkenc._ml.column_params import TableParams
from sparkenc._ml.estimator import Encoder
from sparkenc._ml.model import EncoderModel
from sparkenc._ml.params import ValidatedParam
from sparkenc._ml.supervised import SupervisedEncoder, SupervisedParams
from sparkenc._ml.updatable import UpdatableModel
from sparkenc._ml.validators import ParamValidator

__all__ = [
    "Encoder",
    "EncoderModel",
    "Encoding",
    "ExpressionContext",
    "FittedStatistics",
    "ParamValidator",
    "SupervisedEncoder",
    "SupervisedParams",
    "TableParams",
    "UpdatableModel",
    "ValidatedParam",
]
