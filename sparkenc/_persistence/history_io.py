"""The saved form of a model's time specification and history."""

from collections.abc import Callable
from typing import Any

from pyspark.sql import DataFrame

from sparkenc._engine.schema.categories import InputColumn
from sparkenc._engine.schema.time_spec import TimeSpec, Variant
from sparkenc._engine.spark.checkpoints import try_checkpoint
from sparkenc._engine.statistics.history import CELL_KEY_COLUMNS, History, format_cell_aggregates
from sparkenc._engine.statistics.layout import StatisticsLayout
from sparkenc._engine.statistics.timeline import Period, RowChecksums, Timeline

Saved = dict[str, Any]


def time_to_dict(time: TimeSpec) -> Saved:
    return {
        "order": {"name": time.order.name, "kind": time.order.sql_type},
        "gap": time.gap,
        "period": time.period,
        "retention": time.retention,
        "recency": time.tracks_recency,
        "variants": [
            {"suffix": each.suffix, "half_life": each.half_life, "periods": each.period_count} for each in time.variants
        ],
    }


def time_from_dict(saved: Saved) -> TimeSpec:
    return TimeSpec(
        order=InputColumn(saved["order"]["name"], saved["order"]["kind"]),
        gap=saved["gap"],
        period=saved["period"],
        retention=saved["retention"],
        tracks_recency=saved["recency"],
        variants=[Variant(each["suffix"], each["half_life"], each["periods"]) for each in saved["variants"]],
    )


def history_to_dict(history: History) -> Saved:
    periods = [
        {
            "keys": [period.first_key, period.last_key],
            "span": [period.start, period.end],
            "batches": [[each.row_count, each.labelled, each.keyed] for each in period.batches],
            "merged": period.is_merged,
        }
        for period in history.timeline.periods
    ]
    return {"cells": sum(history.cell_counts.values()), "periods": periods}


def history_from_dict(
    saved: Saved, time: TimeSpec, layout: StatisticsLayout, read_dataset: Callable[[str, str, int], DataFrame]
) -> History:
    periods = [
        Period(
            first_key=each["keys"][0],
            last_key=each["keys"][1],
            start=each["span"][0],
            end=each["span"][1],
            batches=[RowChecksums(*batch) for batch in each["batches"]],
            is_merged=each["merged"],
        )
        for each in saved["periods"]
    ]
    columns = CELL_KEY_COLUMNS | dict.fromkeys(format_cell_aggregates(layout, time), "double")
    cells = read_dataset("history", ", ".join(map(" ".join, columns.items())), saved["cells"])
    return History.from_query(cells, Timeline(time, periods), try_checkpoint)
