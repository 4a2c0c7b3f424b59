"""Searching for the crosses whose means add most to a linear model. `validation` then tests them on other rows."""

import itertools
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sparkenc._config.selection import SELECTION
from sparkenc._selection.regression import ForwardRegression
from sparkenc._selection.sample import Cross, Sample


@dataclass(frozen=True)
class SearchResult:
    """`crosses` improved the score, and `further_pairs` rank next.

    `ranked_inputs` has the most predictive input first. `residual_stds` has, per response, the standard deviation that
    the means leave unexplained.
    """

    ranked_inputs: list[int]
    crosses: list[Cross]
    further_pairs: list[Cross]
    residual_stds: list[float]


class _ResponseResult(NamedTuple):
    ranked_inputs: list[int]
    crosses: list[Cross]
    pairs: list[Cross]
    residual_share: float


@dataclass(frozen=True)
class CrossBudget:
    """The limits for all crosses together, in data of `row_count` rows. `numeric_inputs` only extend categories."""

    max_crosses: int
    max_categories: float
    row_count: int
    numeric_inputs: frozenset[int] = frozenset()

    def subtract_cross(self, sample: Sample, cross: Cross) -> "CrossBudget | None":
        """Return the remaining budget, or None if `cross` exceeds `max_crosses` or `max_categories`."""
        if (
            not self.max_crosses
            or (cardinality := sample.estimate_cardinality(cross, self.row_count)) > self.max_categories
        ):
            return None
        return replace(self, max_crosses=self.max_crosses - 1, max_categories=self.max_categories - cardinality)


def search_crosses(sample: Sample, budget: CrossBudget, smoothing: float) -> SearchResult:
    """Search for each of the responses that vary most, and let their findings take turns within `budget`."""
    searches = [_search_response(sample, y, budget, smoothing) for y in sample.select_main_responses()]
    crosses, pairs = _interleave_lists([s.crosses for s in searches]), _interleave_lists([s.pairs for s in searches])
    selected = _select_within_budget(sample, budget, crosses + [pair for pair in pairs if pair not in crosses])
    residual_stds = sample.responses.std(axis=1) * min(search.residual_share for search in searches)
    return SearchResult(
        searches[0].ranked_inputs,
        [cross for cross in selected if cross in crosses],
        [cross for cross in selected if cross not in crosses],
        residual_stds.tolist(),
    )


def _select_within_budget(sample: Sample, budget: CrossBudget, crosses: list[Cross]) -> list[Cross]:
    selected: list[Cross] = []
    for cross in crosses:
        if remaining := budget.subtract_cross(sample, cross):
            selected.append(cross)
            budget = remaining
    return selected


def _interleave_lists(lists: list) -> list[Cross]:
    return list(dict.fromkeys(filter(None, itertools.chain(*itertools.zip_longest(*lists)))))


def _search_response(sample: Sample, y: np.ndarray, budget: CrossBudget, smoothing: float) -> _ResponseResult:
    """Forward selection: all pairs are candidates, and a chosen cross offers itself with one more column."""
    model = ForwardRegression(sample, y, smoothing)
    for column in range(len(sample.codes)):
        model.add_candidate((column,))
    single_gains = model.compute_gains()
    for single in single_gains:
        model.select_candidate(single)
    ranked_inputs = [column for (column,) in single_gains]
    columns = sorted(ranked_inputs[: SELECTION.current.max_crossed_columns]) if budget.max_crosses else []
    offered: set[Cross] = {pair for pair in itertools.combinations(columns, 2) if set(pair) - budget.numeric_inputs}
    for pair in sorted(offered):
        model.add_candidate(pair)
    pairs = [pair for pair, gain in model.compute_gains().items() if gain != 0]
    selected: list[Cross] = []
    while (
        budget.max_crosses
        and (gains := model.compute_gains())
        and max(gains.values()) > SELECTION.current.min_gain_standard_errors
    ):
        best, *others = gains
        if not (remaining := budget.subtract_cross(sample, best)):
            del model.candidates[best]
            continue
        selected.append(best)
        budget = remaining
        for cross in others[SELECTION.current.max_candidates :]:
            del model.candidates[cross]
        model.select_candidate(best)
        extensions = {
            tuple(sorted({*best, column}))
            for column in columns
            if column not in best and len(best) < SELECTION.current.max_cross_arity
        }
        for cross in sorted(extensions - offered):
            model.add_candidate(cross)
        offered |= extensions
    return _ResponseResult(ranked_inputs, selected, pairs, model.residual_share)
