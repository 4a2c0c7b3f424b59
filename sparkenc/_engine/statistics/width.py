"""The limit on the number of outputs of one input."""

from dataclasses import dataclass

from sparkenc._config.limits import MAX_OUTPUT_COLUMNS, MAX_VECTOR_SIZE
from sparkenc.exceptions import InvalidDataError


@dataclass(frozen=True)
class OutputWidthLimit:
    """All categories but `dropped_count` get an output column, or an index in a vector."""

    remedy: str
    dropped_count: int = 0
    is_vector: bool = False

    @property
    def max_width(self) -> int:
        return MAX_VECTOR_SIZE if self.is_vector else MAX_OUTPUT_COLUMNS

    def check_cardinality(self, column_name: str, cardinality: int) -> None:
        width = cardinality - self.dropped_count
        if width > self.max_width:
            raise InvalidDataError(
                f"The column {column_name!r} has too many levels: it needs at least {width:,} "
                f"{'vector elements' if self.is_vector else 'output columns'}, and the limit is {self.max_width:,}. "
                + self.remedy
            )
