"""How the rows of one DataFrame are to be encoded."""

from dataclasses import dataclass

from pyspark.sql import DataFrame

from sparkenc._engine.identity.decision import Finding
from sparkenc._engine.schema.rows import prepare_rows
from sparkenc._engine.schema.spec import TargetSpec
from sparkenc._engine.statistics.state import FittedStatistics
from sparkenc._engine.transform.time_scope import TimeScope

_METHOD_DESCRIPTIONS = {
    "new": "with the statistics of all training rows",
    "kfold": "out of fold",
    "expanding": "from earlier rows",
    "loo": "each without its own label",
    "plain": "in sample",
}


@dataclass(frozen=True)
class TransformPlan:
    """Prepared rows and the statistics for them. `target` is set if they are encoded as training rows.

    `scope` is set if each row is encoded as of its own time.
    """

    prepared: DataFrame
    statistics: FittedStatistics
    target: TargetSpec | None
    finding: str
    scope: TimeScope | None = None

    @property
    def decision(self) -> str:
        method = "expanding" if self.scope else self.target.method if self.target else "new"
        return f"{self.finding}: encoded {_METHOD_DESCRIPTIONS[method]}"


def plan_as_new(df: DataFrame, statistics: FittedStatistics, finding: str = Finding.NEW.value) -> TransformPlan:
    return TransformPlan(prepare_rows(df, statistics.spec, for_output=True), statistics, None, finding)
