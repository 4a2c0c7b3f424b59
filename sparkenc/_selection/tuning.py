"""`tune=True`: what the search may vary, and how its findings become settings."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pyspark.sql import DataFrame

from sparkenc._config.selection import SELECTION
from sparkenc._engine.schema.derived import bin_columns
from sparkenc._engine.schema.naming import build_prefix
from sparkenc._engine.schema.resolution import CategoryConfig, attach_target, resolve_features
from sparkenc._engine.schema.spec import TargetSpec
from sparkenc._engine.schema.time_spec import TimeConfig, Variant, resolve_time
from sparkenc._engine.statistics.layout import StatisticsLayout
from sparkenc._engine.statistics.materialization import get_driver_row_limit
from sparkenc._selection.decisions import Decisions, SearchSpace, decide_settings
from sparkenc._selection.formulas import MeanSettings, compute_jitter
from sparkenc._selection.profile import ColumnProfile
from sparkenc._selection.rules import Candidate, SizeRules
from sparkenc._selection.sample import Sample, compute_sample_size, draw_sample
from sparkenc._selection.search import CrossBudget
from sparkenc._selection.time_options import list_time_options
from sparkenc._selection.trees import TreeLearner

log = logging.getLogger("sparkenc")


@dataclass(frozen=True)
class TuningConfig:
    """`fixed_params` names the parameters that the user set, which tuning leaves as they are."""

    fixed_params: frozenset[str]
    numeric_columns: Sequence[str]
    max_crosses: int | None
    rules: SizeRules
    allows_effects: bool

    @property
    def is_for_trees(self) -> bool:
        return not self.rules.is_linear


@dataclass(frozen=True)
class EncodingPlan:
    """What to fit: first as the parameters say, then as tuning has changed it.

    With `total_step`, effects are output only as their sum, rounded to multiples of that.
    """

    candidates: list[Candidate]
    target: TargetSpec | None
    category_config: CategoryConfig
    time_config: TimeConfig
    smoothing: float | str
    jitter: Sequence[float] = ()
    total_step: float | None = None
    tuning_log: Sequence[str] = ()

    @property
    def description(self) -> str:
        jitter = ", with jitter on training rows" if self.jitter else ""
        return f"Means use {self.target.description} and smoothing {self.smoothing}{jitter}." if self.target else ""


def tune_plan(df: DataFrame, profile: ColumnProfile, plan: EncodingPlan, config: TuningConfig) -> EncodingPlan:
    """Return `plan` with the changes that validation supports."""
    thresholds, target = SELECTION.current, plan.target
    names = [each.name for each in _list_inputs(profile)]
    if not (names and target):
        return plan
    log.info("Tuning on a sample")
    # A column that is also read as a category keeps that meaning.
    used_names = {name.lower() for each in profile.candidates + profile.skipped for name in each.columns}
    used_names |= {name.lower() for name in [*target.label_names, *target.split_columns]}
    numeric_names = [name for name in config.numeric_columns if name.lower() not in used_names]
    bins = bin_columns(df, dict.fromkeys(numeric_names, thresholds.numeric_bin_count))
    category_config = replace(plan.category_config, derived_inputs={**bins, **plan.category_config.derived_inputs})
    spec = resolve_features(df, [[name] for name in [*names, *bins]], category_config)
    method = "expanding" if target.order else "kfold"
    validation = replace(target, method=method, fold_count=thresholds.thorough_fold_count, stratify=False)
    sample = draw_sample(df, attach_target(spec, validation), numeric_names)

    budget = _compute_budget(df, profile, config, _add_folds(target, profile, config), len(names))
    budget = replace(budget, numeric_inputs=frozenset(range(len(names), len(names) + len(bins))))
    time_options = list_time_options(plan.time_config, target.order, np.ptp(sample.positions)) if target.order else {}
    time_specs = {name: time for name, each in time_options.items() if (time := resolve_time(each, target.order))}
    space = replace(_define_search_space(profile, plan, target, config, budget), time_options=time_specs)
    decisions = decide_settings(sample, replace(space, trees=_define_tree_learner(profile, sample, config)))

    time_name = next((name for name, each in time_specs.items() if each == decisions.settings.means.time), "")
    plan = replace(
        plan,
        candidates=_list_tuned_candidates(profile, [*names, *bins], decisions, time_name, config),
        category_config=category_config,
        time_config=time_options.get(time_name, plan.time_config),
        smoothing=plan.smoothing if "smoothing" in config.fixed_params else decisions.settings.means.smoothing,
        total_step=decisions.steps.total,
        tuning_log=decisions.log,
    )
    return _select_method(plan, target, profile, decisions, config)


def _list_inputs(profile: ColumnProfile) -> list[Candidate]:
    """Return the candidates that are the first inputs of the sample, in its order."""
    return [each for each in profile.candidates if len(each.columns) == 1 and not each.is_array]


def _define_search_space(
    profile: ColumnProfile, plan: EncodingPlan, target: TargetSpec, config: TuningConfig, budget: CrossBudget
) -> SearchSpace:
    thresholds, fixed_params = SELECTION.current, config.fixed_params
    is_thorough, is_large = (
        profile.row_count <= thresholds.max_thorough_rows,
        profile.row_count >= config.rules.min_large_rows,
    )
    smoothings = [*thresholds.light_smoothing_rows, *thresholds.heavy_smoothing_rows * bool(is_large or target.order)]
    has_fixed_method = "method" in fixed_params or target.order or target.fold_column or target.stratify
    allows_shuffling = is_large and not has_fixed_method and not any(each.is_array for each in profile.candidates)
    allows_effects = config.allows_effects and is_thorough and target.method == "kfold"
    time = resolve_time(plan.time_config, target.order)
    return SearchSpace(
        MeanSettings(
            smoothings[0] if isinstance(plan.smoothing, str) else plan.smoothing,
            time=time and replace(time, variants=[Variant()]),
        ),
        budget,
        smoothings=[] if "smoothing" in fixed_params else smoothings,
        allows_further_pairs=config.is_for_trees and is_thorough and not target.order,
        effect_inputs=[index for index, each in enumerate(_list_inputs(profile)) if allows_effects and not each.reason],
        allows_shuffling=allows_shuffling,
        # Expanding means cost several times as much, so on many rows they are not combined with crosses.
        allows_shuffled_crosses=allows_shuffling and is_thorough,
    )


def _define_tree_learner(profile: ColumnProfile, sample: Sample, config: TuningConfig) -> TreeLearner | None:
    """Trees overfit a sample more than all rows, so they validate only data that is not sampled."""
    is_sampled = profile.row_count > compute_sample_size(len(sample.codes))
    if is_sampled or len(sample.responses) > 1 or not config.is_for_trees or config.rules.has_recent_statistics:
        return None
    inputs = dict(enumerate(_list_inputs(profile)))
    encodings = {i: config.rules.select_encodings(each, profile.row_count).encodings for i, each in inputs.items()}
    return TreeLearner(encodings, [index for index, each in inputs.items() if not each.reason])


def _add_folds(target: TargetSpec, profile: ColumnProfile, config: TuningConfig) -> TargetSpec:
    thresholds = SELECTION.current
    has_few_classes = len(target.labels[0].output_classes) <= thresholds.thorough_fold_count
    if profile.row_count > thresholds.max_thorough_rows or not has_few_classes or "numFolds" in config.fixed_params:
        return target
    return replace(target, fold_count=thresholds.thorough_fold_count)


def _select_method(
    plan: EncodingPlan, target: TargetSpec, profile: ColumnProfile, decisions: Decisions, config: TuningConfig
) -> EncodingPlan:
    """Crosses and effects are validated with more folds than the default has, and so they get them."""
    settings = decisions.settings
    if settings.means.is_shuffled:
        return replace(plan, target=replace(target, method="expanding"))
    tuned = _add_folds(target, profile, config) if settings.has_crosses or settings.effect_inputs else target
    has_own_noise = "noise" in config.fixed_params or target.weight_column or target.fold_column
    has_only_total = all(each.encodings == ("effect",) for each in plan.candidates)
    adds_jitter = (
        config.is_for_trees
        and not has_only_total
        and tuned != target
        and target.method == "kfold"
        and not has_own_noise
    )
    jitter = [compute_jitter(std, tuned.fold_count) for std in decisions.search.residual_stds] if adds_jitter else []
    return replace(plan, target=tuned, jitter=jitter)


def _compute_budget(
    df: DataFrame, profile: ColumnProfile, config: TuningConfig, target: TargetSpec, input_count: int
) -> CrossBudget:
    thresholds, max_crosses = SELECTION.current, config.max_crosses
    if max_crosses is None:
        # With an order, each cross costs a window over the rows and a history.
        is_thorough = profile.row_count <= thresholds.max_thorough_rows and not target.order
        max_crosses = (
            thresholds.thorough_cross_count if is_thorough else min(thresholds.large_data_cross_count, input_count)
        )
    row_limit = get_driver_row_limit(df.sparkSession, StatisticsLayout.from_target(target).width)
    unused_rows = thresholds.max_driver_row_share * row_limit - sum(each.cardinality for each in profile.candidates)
    return CrossBudget(
        max_crosses, max(unused_rows, thresholds.min_cross_driver_row_share * row_limit), profile.row_count
    )


def _list_tuned_candidates(
    profile: ColumnProfile, input_names: list[str], decisions: Decisions, time_name: str, config: TuningConfig
) -> list[Candidate]:
    settings, search = decisions.settings, decisions.search
    additions = {input_names[index]: {"effect": "effects validate"} for index in settings.effect_inputs}
    if time_name:
        additions = {name: {"mean": f"means with {time_name} validate"} for name in input_names}
    candidates = [replace(each, additions=additions.get(each.name, {})) for each in profile.candidates]
    rounded = {input_names[index]: _round_candidate(index, decisions) for index in settings.rounded}
    candidates = [replace(each, **rounded.get(each.name, {})) for each in candidates]
    existing = {frozenset(each.columns) for each in candidates}
    encodings = ["mean", "peers"] if config.is_for_trees and not settings.means.time else ["mean"]
    for cross in settings.list_crosses(search):
        columns = tuple(input_names[index] for index in cross)
        is_selected = cross in search.crosses
        reason = "the cross predicts" if is_selected else "other crosses predict, and trees gain from more pairs"
        if frozenset(columns) not in existing:
            candidates.append(
                Candidate(columns, build_prefix(columns), profile.row_count, encodings=encodings, reason=reason)
            )
    return candidates


def _round_candidate(input_index: int, decisions: Decisions) -> dict[str, Any]:
    """Return the fields of the candidate for an input whose outputs tuning has made coarser."""
    step = decisions.steps.means.get(input_index)
    if decisions.steps.total:
        reason = f"only the sum of effects is output, rounded to {decisions.steps.total:g}"
    else:
        reason = f"means rounded to {step:g} validate" if step else "label codes alone validate"
    return {"encodings": decisions.settings.rounded[input_index], "reason": reason, "mean_step": step}
