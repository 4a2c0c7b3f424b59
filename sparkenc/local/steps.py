"""The steps of a local model. Each adds columns to a frame, or entries to a row."""

from typing import Any

import numpy as np

from sparkenc.exceptions import InvalidDataError
from sparkenc.local.datasets import EncoderData
from sparkenc.local.frames import Frame, OutputColumn, get_row_value
from sparkenc.local.scoring import FeatureScorer
from sparkenc.local.vectors import convert_to_numbers


class EncoderStep:
    """Applies one encoder model, apart from its feature vector."""

    def __init__(self, data: EncoderData) -> None:
        self.data = data
        self.name = data.description.class_name
        self.input_names = tuple(dict.fromkeys(column.source_name for column in data.description.inputs))
        self.output_names = data.description.output_names
        self._scorers = [FeatureScorer(feature, data) for feature in data.description.features]

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle omits the hash tables, which repeat `data`."""
        return EncoderStep, (self.data,)

    def score_frame(self, frame: Frame) -> dict[str, OutputColumn]:
        outputs = {name: column for scorer in self._scorers for name, column in scorer.score_frame(frame).items()}
        return self._complete_outputs(outputs)

    def score_row(self, row: dict[str, Any]) -> dict[str, Any]:
        outputs = {name: value for scorer in self._scorers for name, value in scorer.score_row(row).items()}
        return self._complete_outputs(outputs)

    def _complete_outputs(self, outputs: dict[str, Any]) -> dict[str, Any]:
        """Return all outputs in their order, with the sums. A sum is None or masked where any of its terms is."""
        for name, total in self.data.description.summed_outputs.items():
            terms = [outputs[each] for each in total.term_names]
            value = None if any(term is None for term in terms) else sum(terms)
            outputs[name] = (value / total.step + 0.5) // 1 * total.step if total.step and value is not None else value
        return {name: outputs[name] for name in self.output_names}


class AssemblerStep:
    """Concatenates numbers and vectors into a dense vector. A null becomes NaN, or raises unless `keeps_nulls`."""

    name = "VectorAssembler"

    def __init__(self, input_names: list[str], output_name: str, keeps_nulls: bool = True) -> None:
        self.input_names = tuple(input_names)
        self.output_names = (output_name,)
        self._keeps_nulls = keeps_nulls

    def score_frame(self, frame: Frame) -> dict[str, OutputColumn]:
        return self._assemble_blocks([frame.read_matrix(name) for name in self.input_names])

    def score_row(self, row: dict[str, Any]) -> dict[str, Any]:
        return self._assemble_blocks([convert_to_numbers(name, get_row_value(row, name)) for name in self.input_names])

    def _assemble_blocks(self, blocks: list[np.ndarray]) -> dict[str, Any]:
        for name, block in zip(self.input_names, blocks, strict=True):
            if not self._keeps_nulls and np.isnan(block).any():
                raise InvalidDataError(
                    f"The column {name!r} holds a null or NaN, which the VectorAssembler for {self.output_names[0]!r} "
                    "does not accept. Fill the value, or set handleInvalid='keep' on the assembler."
                )
        return {self.output_names[0]: np.concatenate(blocks, axis=-1)}


Step = EncoderStep | AssemblerStep


def create_steps(encoders: list[EncoderData]) -> list[Step]:
    """Return the steps that apply `encoders` in turn."""
    steps: list[Step] = []
    for data in encoders:
        vectors = data.description.assembled_vectors
        steps += [EncoderStep(data), *(AssemblerStep(vectors[name], name) for name in vectors)]
    return steps


def list_optional_steps(steps: list[Step]) -> list[Step]:
    """Return the steps that are skipped for data without their input. A model's only step never is."""
    return [s for s in steps if len(steps) > 1 and isinstance(s, EncoderStep) and s.data.description.is_optional]
