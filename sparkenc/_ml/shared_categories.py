"""Checking the `sharedCategories` parameter against the inputs."""

from collections.abc import Collection

from sparkenc._derivations import Bins
from sparkenc._engine.schema.spec import FitSpec
from sparkenc._text import suggest_name
from sparkenc.exceptions import InvalidParameterError, InvalidTypeError


def resolve_shared_groups(
    groups: list[list[str]], input_names: list[str], spec: FitSpec, mapped_indices: Collection[int]
) -> list[list[int]]:
    """Return the feature indices of each group of columns."""
    names = [name for group in groups for name in group]
    for name in names:
        if name not in input_names:
            raise InvalidParameterError(
                f"sharedCategories names {name!r}, which is not among inputCols. {suggest_name(name, input_names)}"
            )
        if names.count(name) > 1:
            raise InvalidParameterError(f"sharedCategories names {name!r} more than once. Merge its groups.")
        if input_names.index(name) in mapped_indices:
            raise InvalidParameterError(
                f"{name!r} is in both sharedCategories and mapping. Give the columns the same mapping instead."
            )
    index_groups = [[input_names.index(name) for name in group] for group in groups]
    for group, indices in zip(groups, index_groups, strict=True):
        inputs = [spec.get_inputs(index)[0] for index in indices]
        if any(isinstance(column.derivation, Bins) for column in inputs):
            raise InvalidParameterError(
                f"sharedCategories groups {group}, but numBins gives each column its own bins. Remove them from one."
            )
        sql_types = [column.sql_type for column in inputs]
        if len(set(sql_types)) > 1:
            raise InvalidTypeError(f"sharedCategories groups {group} of the types {sql_types}. Cast them to one type.")
        if len({spec.get_min_count(index) for index in indices}) > 1:
            raise InvalidParameterError(
                f"sharedCategories groups {group}, whose minCount differs. Give them one value."
            )
    return index_groups
