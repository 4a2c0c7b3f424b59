"""Weight of evidence."""

from __future__ import annotations

from dataclasses import dataclass, replace

from pyspark.sql import DataFrame, SparkSession

from sparkenc._engine.schema.resolution import TargetConfig
from sparkenc._engine.schema.spec import TargetSpec
from sparkenc._engine.spark import sql
from sparkenc._engine.statistics.layout import CODE_INDEX, COUNT_INDEX, INFREQUENT_CODE
from sparkenc._engine.statistics.state import FittedStatistics
from sparkenc._engine.transform.context import ExpressionContext
from sparkenc._engine.transform.encoding import Encoding, saved_as
from sparkenc._engine.transform.export import select_table_rows
from sparkenc._engine.transform.formula import Formula
from sparkenc._ml.params import ValidatedParam
from sparkenc._ml.supervised import SupervisedEncoder, SupervisedParams
from sparkenc._ml.updatable import UpdatableModel
from sparkenc._ml.validators import accept_number
from sparkenc.exceptions import InvalidDataError


@dataclass(frozen=True)
class WoeEncoding(Encoding):
    smoothing: float = saved_as("smoothing")

    kind = "woe"
    is_supervised = True
    has_variants = True

    def build_expressions(self, context: ExpressionContext) -> list[str]:
        class_weights = _format_class_weights(context, self.feature_index)
        if self.smoothing:
            added_share = f"try_divide({sql.format_double(self.smoothing)}, {context.format_sums(None, 0).weight})"
            shares = [f"try_divide({own}, {overall}) + {added_share}" for own, overall in class_weights]
        else:  # An absent class counts as half a row, which keeps the logarithm finite. Unseen gives null.
            half_row = f"IF({context.format_sums(self.feature_index, 0).weight} > 0, 0.5D, NULL)"
            shares = [f"try_divide(IF({own} > 0, {own}, {half_row}), {overall})" for own, overall in class_weights]
        return [context.add_noise(f"coalesce(ln({sql.format_call('try_divide', shares)}), 0D)", self.feature_index, 0)]


def _format_class_weights(context: ExpressionContext, feature_index: int) -> list[tuple[str, str]]:
    """Return the weight of the positives and of the negatives, each in the category and overall."""
    own, overall = context.format_sums(feature_index, 0), context.format_sums(None, 0)
    return [(own.total, overall.total), (f"({own.weight} - {own.total})", f"({overall.weight} - {overall.total})")]


class _WoeParams(SupervisedParams):
    smoothing: ValidatedParam[float] = ValidatedParam(
        5.0, accept_number(0), "Rows at the overall rate that are added to each category, which shrinks it toward 0."
    )
    getSmoothing, setSmoothing = smoothing.create_accessors()

    def _get_target_config(self) -> TargetConfig:
        return replace(super()._get_target_config(), as_classes=True)


class WoeEncoderModel(UpdatableModel, _WoeParams):
    """A fitted `WoeEncoder`."""

    def informationValue(self) -> dict[str, float]:
        """Return the sum over categories of (share of positives - share of negatives) * evidence, per column."""
        values, context = {}, ExpressionContext(self._statistics)
        for encoding in (each for each in self._encodings if each.variant == 0):
            index = encoding.feature_index
            rows, bind_formula = select_table_rows(SparkSession.active(), self._statistics, [index])
            difference = " - ".join(
                sql.format_call("try_divide", each) for each in _format_class_weights(context, index)
            )
            # All infrequent categories read the same sums, so they share one term.
            share = f"IF(n[{CODE_INDEX}] = {INFREQUENT_CODE}, n[{COUNT_INDEX}] / {context.format_count(index)}, 1)"
            total = Formula(f"coalesce(sum({share} * ({difference}) * {encoding.build_expressions(context)[0]}), 0D)")
            values[self._statistics.spec.features[index].name] = rows.selectExpr(bind_formula(total)).collect()[0][0]
        return values


class WoeEncoder(_WoeParams, SupervisedEncoder[WoeEncoderModel]):
    """Encodes a category as ln(its share of positives / its share of negatives), in `<col>_woe`.

    Training rows are encoded out of fold, and an unseen category gets 0.

    Examples
    --------
    >>> df = spark.createDataFrame([("a", 1), ("a", 1), ("a", 0), ("b", 1), ("b", 0), ("b", 0)], ["job", "label"])
    >>> model = WoeEncoder(inputCol="job", method="plain", smoothing=0).fit(df)
    >>> round(model.transform(df).first().job_woe, 4), round(model.informationValue()["job"], 4)
    (0.6931, 0.4621)
    """

    _model_class = WoeEncoderModel
    _output_suffix = "_woe"

    def _resolve_target(self, df: DataFrame) -> TargetSpec:
        target = super()._resolve_target(df)
        (label,) = target.labels
        if len(label.all_classes) < 2 or len(label.output_classes) > 2:
            raise InvalidDataError(
                f"WoeEncoder needs two classes, and {label.column.name!r} has {len(label.all_classes)}. "
                "Set positiveLabel to weigh one class against the rest, or use MeanEncoder."
            )
        return replace(target, labels=[replace(label, output_classes=label.output_classes[-1:])])

    def _build_encodings(
        self, statistics: FittedStatistics, feature_index: int, name: str, reserved_names: set[str]
    ) -> list[Encoding]:
        return [WoeEncoding(feature_index, [name], self.getSmoothing())]
