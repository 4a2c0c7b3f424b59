"""A formula: SQL with placeholders for the values that must be looked up or windowed before it can run."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

# Users' text enters SQL only in hexadecimal, so it cannot contain a placeholder.
_PLACEHOLDER = re.compile(r"\{([a-z]+):(\d+):(\d+):(\d+)\}")


class Dependency(NamedTuple):
    """One value of the row's category in a feature. `source` determines the meaning of `position`.

    "table": the statistic at `position`. "fold": the measure `position` in the row's slot for the label `label_index`.
    "code": the category's code. "history": the statistic at `position`, of earlier rows only.
    """

    source: str
    feature_index: int
    position: int = 0
    label_index: int = 0

    def format_placeholder(self) -> str:
        return "{" + ":".join(map(str, self)) + "}"


@dataclass(frozen=True)
class Formula:
    template: str

    @property
    def dependencies(self) -> list[Dependency]:
        return list(dict.fromkeys(map(_parse_placeholder, _PLACEHOLDER.finditer(self.template))))

    def bind_dependencies(self, format_dependency: Callable[[Dependency], str]) -> str:
        """Return SQL with each placeholder replaced."""
        return _PLACEHOLDER.sub(lambda match: format_dependency(_parse_placeholder(match)), self.template)


def _parse_placeholder(match: re.Match[str]) -> Dependency:
    return Dependency(match[1], *map(int, match.groups()[1:]))
