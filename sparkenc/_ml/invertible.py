"""From encoded columns back to categories."""

from __future__ import annotations

from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import BooleanType, NumericType

from sparkenc._engine.schema.columns import ColumnResolver
from sparkenc._engine.spark import sql
from sparkenc._engine.spark.capabilities import require_dataframe
from sparkenc._engine.spark.plans import is_local_data
from sparkenc._engine.spark.row_order import add_row_index, mark_shuffled, restore_row_order
from sparkenc._engine.statistics.layout import CODE_INDEX
from sparkenc._engine.statistics.tables import create_table_frame
from sparkenc._engine.transform.export import build_category_column
from sparkenc._ml.coded import CodedModel
from sparkenc.exceptions import InvalidParameterError, InvalidTypeError


class InvertibleModel(CodedModel):
    """A model whose outputs identify a category's code."""

    def inverseTransform(
        self, dataset: DataFrame, outputCols: list[str] | str | None = None, inputCols: list[str] | str | None = None
    ) -> DataFrame:
        """Return `dataset` with the categories that its encoded columns stand for.

        The outputs of infrequent and of unseen categories give null, as do values that no category has. A cross
        gives a struct, and a multi-hot encoding an array. With `dropFirst`, all zeros give the first category.

        Parameters
        ----------
        dataset : pyspark.sql.DataFrame
            Rows with encoded columns.
        outputCols : str or list of str, optional
            A name for each restored column. The default is the names of the inputs.
        inputCols : str or list of str, optional
            The columns to decode, such as "prediction": one for each of `getOutputCols()`, which is the default.
        """
        require_dataframe(dataset, "inverseTransform")
        features, columns = self._statistics.spec.features, ColumnResolver(dataset)
        names = _replace_names("outputCols", outputCols, [features[e.feature_index].name for e in self._encodings])
        sources = dict(
            zip(self.getOutputCols(), _replace_names("inputCols", inputCols, self.getOutputCols()), strict=True)
        )
        columns.require_unused(names)
        df = add_row_index(dataset) if is_local_data(dataset) else dataset
        for encoding, name in zip(self._encodings, names, strict=True):
            code = self._build_code_column(encoding, columns, [sources[output] for output in encoding.output_names])
            df = self._add_categories(df, encoding.feature_index, code, name)
        return restore_row_order(df)

    def _build_code_column(self, encoding: Any, columns: ColumnResolver, names: list[str]) -> Column:
        """Return the code that the columns `names` hold, or for an array feature all its codes."""
        raise NotImplementedError

    def _add_categories(self, df: DataFrame, feature_index: int, code: Column, name: str) -> DataFrame:
        spec, table = self._statistics.spec, self._statistics.tables[feature_index]
        key, category = sql.name_internal("code", feature_index), sql.name_internal("category", feature_index)
        rows = create_table_frame(df.sparkSession, [table]).where(f"n[{CODE_INDEX}] >= 0")
        # A mapping may give several categories one code; the lowest stands for them.
        lowest = F.min(build_category_column(spec, feature_index)).alias(category)
        inverse = rows.groupBy(F.expr(f"int(n[{CODE_INDEX}]) AS {key}")).agg(lowest)
        if spec.is_array(feature_index):
            by_code = inverse.selectExpr(f"map_from_entries(collect_list(struct({key}, {category}))) AS {category}")
            elements = F.transform(code, lambda each: F.try_element_at(F.col(category), each))
            return df.crossJoin(F.broadcast(by_code)).select("*", F.array_compact(elements).alias(name))
        if table.distributed_rows is None:
            joined = df.join(F.broadcast(inverse), code == F.col(key), "left")
        else:
            joined = mark_shuffled(df.join(inverse, code == F.col(key), "left"))
        return joined.select("*", F.col(category).alias(name))


def format_numbers(columns: ColumnResolver, names: list[str]) -> list[str]:
    """Return SQL for each of the encoded columns `names` as a double."""
    numbers = []
    for name in names:
        value, data_type = columns.resolve_column(name, "inverseTransform")
        if not isinstance(data_type, NumericType | BooleanType):
            raise InvalidTypeError(
                f"inverseTransform reads the column {name!r}, which is {data_type.simpleString()}. Cast it to a number."
            )
        numbers.append(f"double({value})")
    return numbers


def _replace_names(parameter: str, names: list[str] | str | None, defaults: list[str]) -> list[str]:
    names = [names] if isinstance(names, str) else list(names or defaults)
    if len(names) != len(defaults):
        raise InvalidParameterError(f"{parameter}={names!r} needs one name for each of {defaults!r}.")
    return names
