"""What the writer takes from an encoder or model, and what the reader gives back."""

from dataclasses import dataclass, field
from typing import Any, Protocol

from sparkenc._engine.statistics.state import FittedStatistics
from sparkenc._engine.transform.encoding import Encoding


@dataclass(frozen=True)
class ModelState:
    statistics: FittedStatistics
    encodings: list[Encoding]


@dataclass(frozen=True)
class SavedContent:
    """`params` and `extra` hold JSON values. `parts` are the models that are saved within this one."""

    params: dict[str, Any]
    extra: dict[str, Any] = field(default_factory=dict)
    state: ModelState | None = None
    parts: list[Any] = field(default_factory=list)


class Persistable(Protocol):
    uid: str

    def _get_content(self) -> SavedContent: ...
