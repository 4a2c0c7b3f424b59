"""Finding the columns that are worth encoding, with an estimate of their cardinalities."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from pyspark.sql import DataFrame

from sparkenc._config.selection import SELECTION
from sparkenc._engine.identity.head import has_id_name
from sparkenc._engine.schema.columns import ColumnResolver
from sparkenc._engine.schema.naming import build_prefix
from sparkenc._engine.schema.resolution import CategoryConfig, resolve_features
from sparkenc._engine.schema.spec import TargetSpec
from sparkenc._engine.schema.sql_types import get_sql_type
from sparkenc._selection.rules import Candidate
from sparkenc._selection.sketch import ColumnSketch, sketch_columns
from sparkenc._text import format_names
from sparkenc.exceptions import InvalidDataError

log = logging.getLogger("sparkenc")


@dataclass(frozen=True)
class ProfileConfig:
    """Without `input_columns`, the candidates are the text and boolean columns but for `excluded_columns`."""

    input_columns: Sequence[str] = ()
    excluded_columns: Sequence[str] = ()
    crosses: Sequence[Sequence[str]] = ()
    chosen_encodings: Mapping[str, Sequence[str]] = field(default_factory=dict)
    prefixes: Mapping[tuple[str, ...], str] = field(default_factory=dict)
    max_low_cardinality: int = 20
    target: TargetSpec | None = None
    category_config: CategoryConfig = field(default_factory=CategoryConfig)


@dataclass(frozen=True)
class ColumnProfile:
    row_count: int
    candidates: list[Candidate]
    skipped: list[Candidate]


def profile_columns(df: DataFrame, config: ProfileConfig) -> ColumnProfile:
    """Run one job, and divide the columns and crosses into those to encode and those to skip."""
    feature_columns = _list_feature_columns(df, config)
    spec = resolve_features(df, feature_columns, config.category_config)
    row_count, sketches = sketch_columns(df, spec, config.target)
    profile = ColumnProfile(row_count, [], [])
    for index, columns in enumerate(feature_columns):
        prefix = config.prefixes.get(columns, build_prefix(columns))
        candidate = Candidate(columns, prefix, sketches[index].cardinality, spec.is_array(index))
        if kinds := config.chosen_encodings.get(candidate.name):
            candidate = replace(candidate, encodings=[kind for kind in kinds if kind != "skip"], reason="your choice")
        else:
            candidate = replace(
                candidate, reason=_find_skip_reason(candidate, sketches[index], row_count, len(spec.inputs), config)
            )
        if candidate.reason and not candidate.encodings:
            log.info("Skipping %s: %s", candidate.name, candidate.reason)
            profile.skipped.append(candidate)
        else:
            profile.candidates.append(candidate)
    if not profile.candidates:
        reasons = format_names(f"{each.name} ({each.reason})" for each in profile.skipped)
        raise InvalidDataError(f"Every column was skipped: {reasons}. Name others in inputCols, or set encodings.")
    return profile


def _list_feature_columns(df: DataFrame, config: ProfileConfig) -> list[tuple[str, ...]]:
    columns, cross_names = ColumnResolver(df), ["_".join(cross) for cross in config.crosses]
    other_fields = columns.list_other_fields(name for name in config.excluded_columns if name in columns)
    sql_types = {each.name: get_sql_type(each.dataType) for each in other_fields}
    text_names = [name for name, sql_type in sql_types.items() if sql_type in ("string", "boolean")]
    names = config.input_columns or [*text_names, *config.category_config.derived_inputs]
    chosen_names = [name for name in config.chosen_encodings if name not in cross_names]
    feature_columns = [(name,) for name in dict.fromkeys([*names, *chosen_names])]
    if not feature_columns and not config.crosses:
        raise InvalidDataError(
            "There is no text or boolean column to encode. Integer codes and dates are encoded when named: "
            f"set inputCols to some of {format_names(name for name, sql_type in sql_types.items() if sql_type)}."
        )
    return [*feature_columns, *map(tuple, config.crosses)]


def _find_skip_reason(
    candidate: Candidate, sketch: ColumnSketch, row_count: int, input_count: int, config: ProfileConfig
) -> str | None:
    if candidate.cardinality <= 1:
        return "it is constant"
    if sketch.identifies_periods and row_count >= SELECTION.current.min_validation_rows:
        return "it only identifies periods of orderCol"
    if candidate.cardinality <= config.max_low_cardinality or candidate.is_array:
        return None
    if candidate.cardinality >= SELECTION.current.min_id_distinct_share * row_count:
        return "almost no value repeats"
    # A join may repeat a row with other inputs, and then only the name tells its id from a category.
    is_like_id = has_id_name(candidate.name) or (sketch.determines_inputs and input_count > len(candidate.columns))
    if is_like_id and sketch.determines_label and candidate.cardinality**2 >= row_count:
        return "it identifies repeated rows"
    return None
