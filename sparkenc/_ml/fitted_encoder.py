"""The Spark-free description of a model that is not saved, and the Spark queries for its numbers."""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from sparkenc._engine.schema.categories import InputColumn
from sparkenc._engine.spark.arrow import collect_arrow
from sparkenc._engine.statistics.layout import COUNT_INDEX
from sparkenc._engine.statistics.tables import create_table_frame
from sparkenc._engine.transform.export import export_values
from sparkenc._export.tables import LookupTable
from sparkenc._persistence.content import ModelState
from sparkenc._persistence.state_io import state_to_dict
from sparkenc.local.datasets import COUNTS_SCHEMA, VALUES_SCHEMA, EncoderData
from sparkenc.local.description import EncoderDescription, describe_encoder


@dataclass(frozen=True)
class FittedEncoder:
    description: EncoderDescription
    state: ModelState

    def select_counts(self, spark: SparkSession) -> DataFrame:
        """Return the columns of `COUNTS_SCHEMA`, for the features from which the inputs' counts are summed."""
        indices = {feature_index for feature_index, _ in self.description.count_sources.values()}
        rows = create_table_frame(spark, (self.state.statistics.tables[index] for index in sorted(indices)))
        return rows.selectExpr("c", "v", f"n[{COUNT_INDEX}]").toDF(*COUNTS_SCHEMA.names)

    def collect_data(self, spark: SparkSession) -> EncoderData:
        """Return what a saved model holds for local scoring."""
        return EncoderData(self.description, self._collect_values(spark), collect_arrow(self.select_counts(spark)))

    def collect_unseen_values(self, spark: SparkSession) -> EncoderData:
        """Return only the values of unseen categories, which a query holds as literals."""
        values = self._collect_values(spark, "category IS NULL")
        return EncoderData(self.description, values, COUNTS_SCHEMA.empty_table())

    def create_lookup_table(self, spark: SparkSession, table: LookupTable) -> DataFrame:
        encodings = table.feature.encodings
        rows = export_values(spark, self.state.statistics, [self.state.encodings[each.index] for each in encodings])
        outputs = [
            F.expr(f"first(IF(encoding = {index}, outputs, NULL), true) AS outputs_{encoding.index}")
            for index, encoding in enumerate(encodings)
        ]
        columns = [
            F.expr(InputColumn(column.name, column.sql_type).parse_text(f"category[{index}]")).alias(name)
            for index, (name, column) in enumerate(table.keys.items())
        ]
        for column in table.value_columns:
            value = f"outputs_{column.encoding.index}[{column.value_index}]"
            value += "" if column.indicated_index is None else f" = {column.indicated_index}"
            columns.append(F.expr(f"int({value})" if column.encoding.is_integer else value).alias(column.name))
        conditions = [f"level = {table.level}", "category IS NOT NULL"]
        conditions += [f"category[{index}] IS NOT NULL" for index in table.non_null_key_indices]
        return rows.where(" AND ".join(conditions)).groupBy("category").agg(*outputs).select(*columns)

    def _collect_values(self, spark: SparkSession, condition: str = "true") -> pa.Table:
        if not self.description.value_row_count:
            return VALUES_SCHEMA.empty_table()
        return collect_arrow(export_values(spark, self.state.statistics, self.state.encodings).where(condition))


def list_fitted_encoders(model: Any) -> list[FittedEncoder]:
    """Return an encoder model, or the parts of a combined model."""
    content = model._get_content()
    if content.state is None:
        return [encoder for part in content.parts for encoder in list_fitted_encoders(part)]
    entry = {
        "class": type(model).__name__,
        "params": content.params,
        "extra": content.extra,
        "tables": [state_to_dict(content.state)],
    }
    return [FittedEncoder(describe_encoder(entry), content.state)]
