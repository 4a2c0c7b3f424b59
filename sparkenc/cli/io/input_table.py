"""An input as the encoders see it, with what is needed to write its columns back unchanged."""

from __future__ import annotations

import logging
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from sparkenc.cli.io.precision import find_lossy_numbers
from sparkenc.cli.io.raw_table import ROW_ORDER, get_column
from sparkenc.cli.io.text.column_types import ColumnType, get_declared_type

logger = logging.getLogger("sparkenc")


@dataclass
class InputTable:
    frame: DataFrame
    """The converted columns, then `ROW_ORDER` and the original cells."""
    column_names: list[str]
    row_count: int
    converted_types: dict[str, ColumnType]
    original_names: dict[str, str]
    """For each converted column, the column of `frame` with its original cells."""
    inferred_numbers: list[str]
    """The columns that are doubles by inference alone: neither `--types` nor a role says that they are numbers."""
    delimiter: str | None

    @property
    def training_frame(self) -> DataFrame:
        """The DataFrame to fit on. Folds must depend neither on row numbers nor on how a number was formatted."""
        return self.frame.drop(ROW_ORDER, *self.original_names.values())

    def get_column_types(self) -> dict[str, ColumnType]:
        declared_types = {field.name: get_declared_type(field.dataType) for field in self.training_frame.schema}
        return {name: value for name, value in (declared_types | self.converted_types).items() if value}

    def select_passthrough_columns(self, is_delimited_output: bool) -> list[Column]:
        """Return the input's columns for an output. A typed format gets a CSV's numbers and booleans typed."""
        text_names = set(self.original_names)
        if self.delimiter is not None and not is_delimited_output:
            typed_names = {name for name, column_type in self.converted_types.items() if column_type.is_primitive}
            text_names -= typed_names - self._find_lossy_columns()
        return [
            F.col(self.original_names[name]).alias(name) if name in text_names else get_column(name)
            for name in self.column_names
        ]

    def _find_lossy_columns(self) -> set[str]:
        pairs = [(F.trim(F.col(self.original_names[name])), get_column(name)) for name in self.inferred_numbers]
        examples = {self.inferred_numbers[i]: text for i, text in find_lossy_numbers(self.frame, pairs).items()}
        for name, example in examples.items():
            logger.warning(
                "Writing column %r as text, because %r would lose information as a number. "
                "Set --types %s=number to convert it.",
                *(name, example, name),
            )
        return set(examples)
