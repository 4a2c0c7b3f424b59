"""An encoding: formulas from a feature's statistics to named outputs. Each encoder's module defines one."""

from dataclasses import MISSING, dataclass, field, fields, replace
from typing import Any, ClassVar

from sparkenc._engine.schema.spec import FitSpec
from sparkenc._engine.spark import sql
from sparkenc._engine.statistics.state import FittedStatistics
from sparkenc._engine.transform.context import ExpressionContext
from sparkenc._engine.transform.formula import Formula
from sparkenc.exceptions import InvalidTypeError

ENCODINGS_BY_KIND: dict[str, type["Encoding"]] = {}


def saved_as(key: str, default: Any = MISSING) -> Any:
    """Declare a field with its key in the saved format, which then stays when the field is renamed."""
    return field(default=default, metadata={"key": key})


@dataclass(frozen=True)
class Encoding:
    """The outputs of one feature. A subclass is a frozen dataclass whose fields hold JSON values.

    Parameters
    ----------
    feature_index : int
        The input or cross, as an index into `statistics.spec.features`.
    output_names : list of str
        The names of the output columns.
    variant : int, default 0
        For a model with `orderCol`, the index of the decay or window that the formulas read.

    Attributes
    ----------
    kind : str
        The unique name under which the class is saved.
    has_integer_outputs : bool
        Whether the outputs are integers. The default is doubles.
    is_supervised : bool
        Whether training rows get other values than new rows.
    has_variants : bool
        Whether the outputs are repeated for each of `windows` and of several `halfLife` values.
    accepts_new_codes : bool
        Whether the outputs can represent a code that `update` adds.
    """

    feature_index: int = saved_as("feature")
    output_names: list[str] = saved_as("names")
    variant: int = field(default=0, kw_only=True, metadata={"key": "variant"})

    kind: ClassVar[str]
    has_integer_outputs: ClassVar[bool] = False
    is_supervised: ClassVar[bool] = False
    has_variants: ClassVar[bool] = False
    accepts_new_codes: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            ENCODINGS_BY_KIND[cls.kind] = cls

    @property
    def feature_hierarchy(self) -> list[int]:
        """The features that the formulas read, finest first. A row unseen in one may be seen in the next."""
        return [self.feature_index]

    @property
    def value_names(self) -> list[str]:
        """A name for each expression."""
        return self.output_names

    def build_expressions(self, context: ExpressionContext) -> list[str]:
        """Return Spark SQL for each output. It must never be null.

        Parameters
        ----------
        context : ExpressionContext
            The source of the category's count, code and sums.
        """
        raise NotImplementedError

    def build_formulas(self, context: ExpressionContext) -> list[Formula]:
        """Return each expression with its dependencies.

        Parameters
        ----------
        context : ExpressionContext
            The source of the category's count, code and sums.
        """
        return [Formula(expression) for expression in self.build_expressions(replace(context, variant=self.variant))]

    def describe_scoring(self) -> dict[str, Any]:
        """Return what scoring without Spark needs besides the values of the formulas."""
        return {"chain": self.feature_hierarchy, "whole": self.has_integer_outputs}

    def to_dict(self) -> dict[str, Any]:
        """Return the fields by their saved keys."""
        return {each.metadata.get("key", each.name): getattr(self, each.name) for each in fields(self)}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Encoding":
        """Return the encoding that `to_dict` described.

        Parameters
        ----------
        saved : dict
            The fields by their saved keys.
        """
        return cls(**{each.name: saved[each.metadata.get("key", each.name)] for each in fields(cls)})


def list_output_names(encodings: list[Encoding]) -> list[str]:
    """Return the names of the columns that `transform` adds."""
    return [name for each in encodings for name in each.output_names if not name.startswith(sql.INTERNAL_PREFIX)]


def expand_variants(encodings: list[Encoding], spec: FitSpec) -> list[Encoding]:
    """Return `encodings`, with a copy for each decay and window of those that have variants."""
    expanded = []
    for encoding in encodings:
        if not (spec.time and encoding.has_variants):
            expanded.append(encoding)
            continue
        if spec.is_array(encoding.feature_index):
            name = spec.features[encoding.feature_index].name
            raise InvalidTypeError(f"The array column {name!r} has no point-in-time {encoding.kind}. Drop orderCol.")
        expanded += [
            replace(encoding, variant=index, output_names=[name + variant.suffix for name in encoding.output_names])
            for index, variant in enumerate(spec.time.variants)
            if variant.suffix is not None
        ]
    return expanded


@dataclass(frozen=True)
class SumEncoding(Encoding):
    """Output `i` adds the outputs `i` of the model's encodings of `summed_kind`. It comes last, and has no feature."""

    summed_kind: str = saved_as("sums")

    kind = "sum"

    @property
    def feature_hierarchy(self) -> list[int]:
        return []

    def build_expressions(self, context: ExpressionContext) -> list[str]:
        return []


@dataclass(frozen=True)
class RoundedSumEncoding(SumEncoding):
    """A sum that is rounded to a multiple of `step`. Its terms have internal names, so it is output in their place."""

    step: float = saved_as("step")

    kind = "rounded_sum"


@dataclass(frozen=True)
class IndicatorEncoding(Encoding):
    """Sets one of `size` outputs to 1, as columns or in a sparse vector.

    Its one formula gives that output's index, or -1 for none. An array sets the outputs of all its elements.
    """

    size: int = saved_as("size")
    is_vector: bool = saved_as("vector")

    has_integer_outputs = True

    @property
    def value_names(self) -> list[str]:
        return ["index"]

    def describe_scoring(self) -> dict[str, Any]:
        return super().describe_scoring() | {"size": self.size, "vector": self.is_vector}

    def name_attributes(self, statistics: FittedStatistics) -> list[str] | None:
        """Return a name for each element of the vector, if they have names."""
        return None
