"""Tuning's decisions, in order. Each starts from the settings so far, and keeps them unless a change validates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from sparkenc._config.selection import SELECTION
from sparkenc._engine.schema.time_spec import TimeSpec
from sparkenc._selection.formulas import MeanSettings
from sparkenc._selection.sample import Sample
from sparkenc._selection.search import CrossBudget, SearchResult, search_crosses
from sparkenc._selection.trees import RoundingSteps, TreeLearner
from sparkenc._selection.validation import Settings, Validator


@dataclass(frozen=True)
class SearchSpace:
    """The changes that tuning may try on `default`. `time_options` has the decays and windows by description.

    With `trees`, it may also return to the default, or make the outputs coarser.
    """

    default: MeanSettings
    budget: CrossBudget
    smoothings: Sequence[float] = ()
    time_options: Mapping[str, TimeSpec] = field(default_factory=dict)
    effect_inputs: Sequence[int] = ()
    allows_further_pairs: bool = False
    allows_shuffling: bool = False
    allows_shuffled_crosses: bool = False
    trees: TreeLearner | None = None


@dataclass
class Decisions:
    """`search` is that of the whole sample. `log` has a sentence per decision."""

    settings: Settings
    search: SearchResult
    log: list[str] = field(default_factory=list)
    steps: RoundingSteps = field(default_factory=RoundingSteps)

    def try_options(self, validator: Validator, options: Mapping[str, Settings], min_share: float = 0) -> None:
        """Adopt the best of `options` if it reduces the error significantly, and by more than `min_share`."""
        if not options:
            return
        gains = {name: validator.measure_gain(self.settings, option) for name, option in options.items()}
        name = max(gains, key=lambda each: gains[each].share)
        is_kept = gains[name].is_significant and gains[name].share > min_share
        self.log.append(f"Tuning {'keeps' if is_kept else 'rejects'} {name}: {gains[name]}.")
        if is_kept:
            self.settings = options[name]

    def vary_means(self, **changes: object) -> Settings:
        return replace(self.settings, means=replace(self.settings.means, **changes))  # type: ignore[arg-type]


def decide_settings(sample: Sample, space: SearchSpace) -> Decisions:
    thresholds, default = SELECTION.current, Settings(space.default)
    validator = Validator.from_sample(sample, space.budget, space.default.smoothing)
    if not validator.holdouts:
        return Decisions(
            default, SearchResult([], [], [], []), ["Tuning has too few rows or folds to validate a change."]
        )
    search = search_crosses(sample, space.budget, space.default.smoothing)
    decisions = Decisions(default, search)
    if search.crosses:
        decisions.try_options(validator, {"crosses": replace(default, has_crosses=True)})
    if space.allows_further_pairs and decisions.settings.has_crosses and len(search.crosses) > 1:
        # Trees gain from pairs that a linear model does not need, so they must only leave the crosses' gain intact.
        with_pairs = replace(decisions.settings, has_further_pairs=True)
        if validator.measure_gain(default, with_pairs).is_significant:
            decisions.settings = with_pairs
    recent_options = {
        name: replace(decisions.vary_means(time=each), has_recent_means=True)
        for name, each in space.time_options.items()
    }
    decisions.try_options(validator, recent_options)
    smoothings = [each for each in space.smoothings if each != space.default.smoothing]
    decisions.try_options(
        validator, {f"smoothing {each:g}": decisions.vary_means(smoothing=each) for each in smoothings}
    )
    ranked_inputs = [index for index in search.ranked_inputs if index in space.effect_inputs]
    effect_inputs = sorted(ranked_inputs[: thresholds.max_effect_inputs])
    if len(effect_inputs) > 1:
        with_effects = replace(decisions.settings, effect_inputs=effect_inputs)
        decisions.try_options(validator, {"effects": with_effects}, thresholds.min_effect_gain_share)
    allows_shuffling = space.allows_shuffled_crosses if decisions.settings.has_crosses else space.allows_shuffling
    if allows_shuffling and not decisions.settings.effect_inputs:
        decisions.try_options(validator, {"method expanding": decisions.vary_means(is_shuffled=True)})
    if trees := space.trees:
        tree_validator = Validator(validator.holdouts, trees.compute_losses)
        if decisions.settings != default:  # Trees find some interactions themselves, and overfit on needless outputs.
            decisions.try_options(tree_validator, {"a return to the default for trees": default})
        decisions.try_options(tree_validator, trees.list_options(sample, decisions.settings, effect_inputs))
        if decisions.settings.rounded:
            _, decisions.steps = trees.encode_rows(
                sample, np.ones(len(sample.weights), bool), search, decisions.settings
            )
    return decisions
