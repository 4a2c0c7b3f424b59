"""Everything that `fit` computes."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

from pyspark.sql import DataFrame

from sparkenc._engine.identity.fingerprint import TrainingIdentity
from sparkenc._engine.schema.spec import FitSpec
from sparkenc._engine.spark.checkpoints import materialize_rows
from sparkenc._engine.spark.shuffles import share_shuffle
from sparkenc._engine.statistics.codes import CodeAssignment
from sparkenc._engine.statistics.history import History
from sparkenc._engine.statistics.layout import COUNT_INDEX, StatisticsLayout
from sparkenc._engine.statistics.materialization import materialize_tables
from sparkenc._engine.statistics.tables import CategoryTable


@dataclass(frozen=True)
class FittedStatistics:
    """A table per feature index, and what is needed to apply the tables.

    `identity` exists if training rows get other values than new rows. `smoothing_strengths` has the estimates of
    `smoothing="auto"` by feature, response and slot. `state_directory` stores distributed tables.
    With a `history`, the tables hold the state at its end. With neither that nor an identity, `batch_checksums`
    identify the batches that the model holds.
    """

    spec: FitSpec
    tables: dict[int, CategoryTable] = field(default_factory=dict)
    identity: TrainingIdentity | None = None
    code_assignment: CodeAssignment = field(default_factory=CodeAssignment)
    smoothing_strengths: list[list[list[float]]] = field(default_factory=list)
    state_directory: str | None = None
    history: History | None = None
    batch_checksums: list[list[int]] = field(default_factory=list)

    @cached_property
    def layout(self) -> StatisticsLayout:
        return StatisticsLayout.from_spec(self.spec)

    @property
    def total_table(self) -> CategoryTable:
        """A table whose totals are those of the data as a whole."""
        return self.tables[self.spec.total_feature_index]

    @property
    def row_count(self) -> int:
        """The number of training rows."""
        return int(self.total_table.totals[COUNT_INDEX])

    def store_rows(self, df: DataFrame) -> DataFrame:
        return materialize_rows(df, self.state_directory)

    def with_tables(self, query: DataFrame, feature_indices: Iterable[int]) -> "FittedStatistics":
        """Return these statistics with the tables of `feature_indices` taken from `query`."""
        tables = materialize_tables(share_shuffle(query), feature_indices, self.layout.width, self.store_rows)
        return replace(self, tables=self.tables | tables)
