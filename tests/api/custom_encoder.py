"""A supervised encoder with a parameter of its own, written with `sparkenc.extension` alone."""

from dataclasses import dataclass

from sparkenc.extension import (
    Encoding,
    ParamValidator,
    SupervisedEncoder,
    SupervisedParams,
    UpdatableModel,
    ValidatedParam,
)


@dataclass(frozen=True)
class LabelSumEncoding(Encoding):
    factor: int

    kind = "test_label_sum"
    is_supervised = True

    def build_expressions(self, context):
        return [f"{self.factor} * coalesce({context.format_sums(self.feature_index, 0).total}, 0D)"]


class LabelSumParams(SupervisedParams):
    factor = ValidatedParam(1, ParamValidator("an integer", lambda value: isinstance(value, int), int), "The factor.")
    getFactor, setFactor = factor.create_accessors()


class LabelSumEncoderModel(UpdatableModel, LabelSumParams):
    """A fitted `LabelSumEncoder`."""


class LabelSumEncoder(LabelSumParams, SupervisedEncoder[LabelSumEncoderModel]):
    """Encodes a category as a multiple of the sum of its labels."""

    _model_class, _output_suffix = LabelSumEncoderModel, "_sum"

    def _build_encodings(self, statistics, feature_index, name, reserved_names):
        return [LabelSumEncoding(feature_index, [name], self.getFactor())]
