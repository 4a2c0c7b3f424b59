"""Dividing the order of the rows into ranges, so that a frequent category is windowed by several tasks."""

from dataclasses import dataclass

import numpy as np
from pyspark.sql import DataFrame

from sparkenc._engine.spark import sql
from sparkenc._engine.spark.search import add_search_results, format_constant_array

RANK, RANGE = sql.name_internal("rank"), sql.name_internal("range")
_RANGES_PER_TASK, _MAX_RANGES = 8, 1024
_MAX_SHUFFLED_RANK = 2**62


@dataclass(frozen=True)
class RangePartitioning:
    """The ranges start at the ranks `starts`. `scaled_rank` has 32 bits."""

    task_count: int
    starts: list[int]
    scaled_rank: str

    @classmethod
    def from_sample(cls, task_count: int, sampled_ranks: np.ndarray | None) -> "RangePartitioning":
        """Without a sample, the ranks are uniform hashes."""
        range_count = min(_MAX_RANGES, 1 << (_RANGES_PER_TASK * task_count - 1).bit_length())
        if sampled_ranks is None:
            low, high = -_MAX_SHUFFLED_RANK, _MAX_SHUFFLED_RANK
            starts = [low + (high - low) * index // range_count for index in range(1, range_count)]
        else:
            ranks = np.sort(sampled_ranks).tolist() or [0]
            low, high = ranks[0], ranks[-1]
            starts = [ranks[index * len(ranks) // range_count] for index in range(1, range_count)]
        scaled = f"({RANK} - {sql.format_double(low)}) * {sql.format_double(2**32 / (high - low + 1))}"
        return cls(task_count, starts, f"bigint(least(greatest({scaled}, 0D), {sql.format_double(2**32 - 1)}))")

    def add_range(self, df: DataFrame) -> DataFrame:
        starts = format_constant_array([start - 1 for start in self.starts], "long")
        return add_search_results(df, {RANGE: (starts, RANK)}, len(self.starts))
