"""What a fitted model computes for a new row, described without Spark and without any formula.

Local scoring, lookup tables, SQL and drift all read this description. The numbers come from the model's `values`
dataset, which holds the result of Spark's formulas for each category.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from sparkenc._derivations import Derivation, derivation_from_dict

# The value of an indicator encoding whose outputs are all zero.
NO_INDEX = -1


@dataclass(frozen=True)
class InputColumn:
    """A column as `fit` saw it, and how its values become categories. With a `derivation`, `sql_type` is theirs."""

    name: str
    sql_type: str
    is_array: bool = False
    text_normalization: tuple[str, ...] = ()
    null_values: tuple[str, ...] = ()
    time_zone: str = "UTC"
    widens_floats: bool = False
    derivation: Derivation | None = None

    @property
    def source(self) -> "InputColumn":
        """The column of the data that this input reads."""
        return InputColumn(self.derivation.source_name, self.derivation.source_type) if self.derivation else self

    @property
    def source_name(self) -> str:
        return self.derivation.source_name if self.derivation else self.name

    @property
    def base_type(self) -> str:
        """`sql_type` without the precision and scale of a decimal."""
        return self.sql_type.partition("(")[0]


@dataclass(frozen=True)
class Encoding:
    """One encoding of a feature. `index` identifies its rows in the `values` dataset.

    An indicator encoding has one value: the index, below `indicator_size`, of the output that is 1. Any other
    encoding has one value per output.
    """

    index: int
    kind: str
    output_names: tuple[str, ...]
    is_integer: bool
    indicator_size: int | None
    is_vector: bool
    integers_as_long: bool

    @property
    def value_count(self) -> int:
        return len(self.output_names) if self.indicator_size is None else 1


@dataclass(frozen=True)
class Feature:
    """A column, cross or hierarchy, with the encodings that share its lookup.

    Level `i` of a hierarchy has `cardinalities[i]` categories and is keyed by `inputs[i:]`. A hashed feature has no
    levels.
    """

    name: str
    inputs: tuple[InputColumn, ...]
    cardinalities: tuple[int, ...]
    encodings: tuple[Encoding, ...]
    raises_on_unseen: bool
    handle_missing: str

    @property
    def is_hashed(self) -> bool:
        return not self.cardinalities

    @property
    def is_array(self) -> bool:
        return self.inputs[0].is_array

    @property
    def own_inputs(self) -> tuple[InputColumn, ...]:
        """The inputs without the parents of a hierarchy. A row is missing if one of them is null."""
        return self.inputs[:1] if len(self.cardinalities) > 1 else self.inputs

    def describe_unseen_error(self) -> tuple[str, str]:
        """Return the text before and after the category, in the error for `handleInvalid="error"`."""
        return (
            f"The column {self.name!r} holds a category that is not in the training data: ",
            ". Set handleInvalid='keep' on the Spark model to encode it as unseen.",
        )


@dataclass(frozen=True)
class SummedOutput:
    """The sum of the outputs `term_names`. With a `step`, it is rounded to a multiple of that and replaces them."""

    term_names: list[str]
    step: float | None


@dataclass(frozen=True)
class EncoderDescription:
    """One encoder model. `assembled_vectors` maps each feature vector to the columns that it concatenates.

    `count_sources` gives, for each input with stored counts, a feature index of the `statistics` dataset and the
    index of the input within that feature's categories.
    """

    class_name: str
    inputs: tuple[InputColumn, ...]
    features: tuple[Feature, ...]
    output_names: tuple[str, ...]
    assembled_vectors: dict[str, list[str]]
    count_sources: dict[str, tuple[int, int]]
    summed_outputs: dict[str, SummedOutput]

    @property
    def is_optional(self) -> bool:
        """Whether the encoder is skipped for data without its input, which can be a label, as by `StringIndexer`."""
        return self.class_name == "LabelEncoderModel" and len(self.inputs) == 1

    @property
    def value_row_count(self) -> int:
        """The number of rows in the `values` dataset, where each level has one more row for unseen categories."""
        return sum(len(f.encodings) * (sum(f.cardinalities) + len(f.cardinalities)) for f in self.features)


def describe_encoder(entry: dict[str, Any]) -> EncoderDescription:
    """Return the description of the manifest `entry` of a fitted encoder model."""
    (state,) = entry["tables"]
    spec = state["recipe"]
    inputs = [_describe_input(column, spec) for column in spec["inputs"]]
    encodings_by_lookup: dict[tuple[int, tuple[int, ...]], list[Encoding]] = defaultdict(list)
    for index, encoding in enumerate(state["encodings"]):
        if encoding["fields"]["names"] and "sums" not in encoding["fields"]:
            lookup = (encoding["fields"]["feature"], tuple(encoding["scoring"]["chain"]))
            encodings_by_lookup[lookup].append(_describe_encoding(index, encoding))
    features = [
        Feature(
            name=spec["features"][feature_index]["name"],
            inputs=tuple(inputs[index] for index in spec["features"][feature_index]["inputs"]),
            cardinalities=tuple(state["levels"][index] for index in hierarchy),
            encodings=tuple(encodings),
            raises_on_unseen=bool(hierarchy) and entry["params"].get("handleInvalid") == "error",
            handle_missing=spec["handle_missing"],
        )
        for (feature_index, hierarchy), encodings in encodings_by_lookup.items()
    ]
    summed_outputs = _find_summed_outputs(state["encodings"])
    replaced_names = {name for total in summed_outputs.values() if total.step for name in total.term_names}
    names = [name for encoding in state["encodings"] for name in encoding["fields"]["names"]]
    return EncoderDescription(
        class_name=entry["class"],
        inputs=tuple(inputs),
        features=tuple(features),
        output_names=tuple(name for name in names if name not in replaced_names),
        assembled_vectors=entry["extra"].get("vectors", {}),
        count_sources=_find_count_sources(spec) if state["levels"] else {},
        summed_outputs=summed_outputs,
    )


def _describe_input(column: dict[str, Any], spec: dict[str, Any]) -> InputColumn:
    is_text = column["kind"] == "string" and not column["derivation"]
    return InputColumn(
        name=column["name"],
        sql_type=column["kind"],
        is_array=column["many"],
        text_normalization=tuple(spec["text_normalization"]) if is_text else (),
        null_values=tuple(spec["null_values"]) if is_text else (),
        time_zone=spec["time_zone"],
        widens_floats=column["widens_floats"],
        derivation=derivation_from_dict(column["derivation"]),
    )


def _describe_encoding(index: int, encoding: dict[str, Any]) -> Encoding:
    fields, scoring = encoding["fields"], encoding["scoring"]
    return Encoding(
        index=index,
        kind=encoding["kind"],
        output_names=tuple(fields["names"]),
        is_integer=scoring["whole"],
        indicator_size=scoring.get("size"),
        is_vector=scoring.get("vector", False),
        integers_as_long=fields.get("integers_as_long", False),
    )


def _find_summed_outputs(encodings: list[dict[str, Any]]) -> dict[str, SummedOutput]:
    return {
        name: SummedOutput(
            [each["fields"]["names"][index] for each in encodings if each["kind"] == total["fields"]["sums"]],
            total["fields"].get("step"),
        )
        for total in encodings
        if "sums" in total["fields"]
        for index, name in enumerate(total["fields"]["names"])
    }


def _find_count_sources(spec: dict[str, Any]) -> dict[str, tuple[int, int]]:
    """Every feature that contains an input sums to that input's counts. The narrowest one has the fewest rows."""
    sources: dict[str, tuple[int, int]] = {}
    for feature_index, feature in sorted(enumerate(spec["features"]), key=lambda item: len(item[1]["inputs"])):
        for part_index, input_index in enumerate(feature["inputs"]):
            sources.setdefault(spec["inputs"][input_index]["name"], (feature_index, part_index))
    return sources
