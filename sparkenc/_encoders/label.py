"""Label, or ordinal, encoding."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from sparkenc._engine.schema.columns import ColumnResolver
from sparkenc._engine.spark import sql
from sparkenc._engine.statistics.code_names import list_code_labels
from sparkenc._engine.statistics.state import FittedStatistics
from sparkenc._engine.transform.context import ExpressionContext
from sparkenc._engine.transform.encoding import Encoding
from sparkenc._ml.coded import CodedEncoder, CodeParams
from sparkenc._ml.invertible import InvertibleModel, format_numbers
from sparkenc._ml.params import ValidatedParam
from sparkenc._ml.validators import BOOLEAN
from sparkenc._text import quote_identifier

log = logging.getLogger("sparkenc")

_MARKED_OUTPUT = sql.name_internal("nominal")
_UNSEEN_LABEL = "__unknown"  # As in the metadata of StringIndexer.


@dataclass(frozen=True)
class LabelEncoding(Encoding):
    kind = "label"
    has_integer_outputs = True
    accepts_new_codes = True

    def build_expressions(self, context: ExpressionContext) -> list[str]:
        unseen_code = context.statistics.tables[self.feature_index].code_count
        return [f"coalesce({context.format_code(self.feature_index)}, {unseen_code})"]


class _LabelParams(CodeParams):
    nominalMetadata: ValidatedParam[bool] = ValidatedParam(
        False,
        BOOLEAN,
        """Mark the outputs as nominal, with their categories, as `StringIndexer` does. Spark's trees then split on
        sets of categories, and require `maxBins` to be at least their number.""",
    )
    getNominalMetadata, setNominalMetadata = nominalMetadata.create_accessors()


class LabelEncoderModel(InvertibleModel, _LabelParams):
    """A fitted `LabelEncoder`."""

    def _transform(self, dataset: DataFrame) -> DataFrame:
        first_input, *other_inputs = self._statistics.spec.inputs
        if not other_inputs and first_input.source_name not in ColumnResolver(dataset):
            log.warning(
                "LabelEncoderModel is skipped, because the DataFrame has no column %r.", first_input.source_name
            )
            return dataset
        return super()._transform(dataset)

    def _encode_rows(self, df: DataFrame) -> DataFrame:
        encoded = super()._encode_rows(df)
        for encoding in self._encodings if self.getNominalMetadata() else []:
            (name,) = encoding.output_names
            metadata = {"ml_attr": {"type": "nominal", "name": name} | self._describe_labels(encoding.feature_index)}
            # `withColumn` loses metadata on Spark Connect, and `withMetadata` takes no name with a dot.
            marked = F.col(quote_identifier(name)).alias(_MARKED_OUTPUT, metadata=metadata)
            encoded = encoded.select("*", marked).drop(name).withColumnRenamed(_MARKED_OUTPUT, name)
        return encoded

    def _describe_labels(self, feature_index: int) -> dict[str, Any]:
        labels = list_code_labels(self._statistics, feature_index)
        unseen_labels = [_UNSEEN_LABEL] if self.getHandleInvalid() == "keep" else []
        if labels is None:
            return {"num_vals": self._statistics.tables[feature_index].code_count + len(unseen_labels)}
        return {"vals": labels + unseen_labels}

    def _build_code_column(self, encoding: LabelEncoding, columns: ColumnResolver, names: list[str]) -> Column:
        return F.expr(*format_numbers(columns, names))


class LabelEncoder(_LabelParams, CodedEncoder[LabelEncoderModel]):
    """Encodes a category as a number from 0, in `<col>_label`. An unseen one gets the code after the last.

    A model with one input returns a DataFrame without that column unchanged, so that a pipeline that encodes a
    text label can score unlabelled rows.

    Examples
    --------
    >>> df = spark.createDataFrame([("S",), ("C",), (None,), ("Q",)], ["port"])
    >>> [row.port_label for row in LabelEncoder(inputCol="port").fit(df).transform(df).collect()]
    [2, 0, 3, 1]
    """

    _model_class = LabelEncoderModel
    _output_suffix = "_label"
    _allows_arrays = False

    def _build_encodings(
        self, statistics: FittedStatistics, feature_index: int, name: str, reserved_names: set[str]
    ) -> list[Encoding]:
        return [LabelEncoding(feature_index, [name])]
