"""The parameters that all encoders share."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import TYPE_CHECKING, Literal

from pyspark.sql import DataFrame

from sparkenc._category_text import normalize_text
from sparkenc._config.limits import MAX_BINS
from sparkenc._derivations import DatePartName
from sparkenc._engine.schema.categories import InputColumn
from sparkenc._engine.schema.resolution import CategoryConfig
from sparkenc._engine.schema.text import TextRules
from sparkenc._engine.schema.time_spec import TimeConfig
from sparkenc._ml.derived_inputs import resolve_derived_inputs
from sparkenc._ml.params import ValidatedParam, ValidatedParams
from sparkenc._ml.validators import (
    NAME,
    NAMES,
    TEXT,
    ParamValidator,
    accept_by_column,
    accept_list,
    accept_literal,
    accept_number,
)
from sparkenc._text import suggest_name
from sparkenc.exceptions import InvalidParameterError

if TYPE_CHECKING:
    from typing_extensions import Self

HandleInvalid = Literal["keep", "error"]
HandleMissing = Literal["category", "null", "zeros"]
NormalizationStep = Literal["trim", "nfc", "nfkc", "lower"]

COLUMN_GROUP = ParamValidator("", lambda v: isinstance(v, list | tuple) and NAMES.accepts(v) and len(set(v)) > 1, list)
_MIN_COUNT = accept_number(1, integer=True) | ParamValidator(
    "a share between 0 and 1", lambda value: accept_number().accepts(value) and 0 < value < 1, float
)
_BIN_COUNT = accept_number(2, MAX_BINS, integer=True)
_DATE_PART = accept_literal(DatePartName)
_DATE_PARTS = accept_list(_DATE_PART, f"one or more of {_DATE_PART.description}")


class ColumnParams(ValidatedParams):
    """The parameters that select and name columns."""

    inputCol: ValidatedParam[str | None] = ValidatedParam(None, NAME, "The column to encode.")
    getInputCol, setInputCol = inputCol.create_accessors()

    inputCols: ValidatedParam[list[str] | None] = ValidatedParam(None, NAMES, "The columns to encode.")
    getInputCols, setInputCols = inputCols.create_accessors()

    outputCol: ValidatedParam[str | None] = ValidatedParam(None, NAME, "The output's name, or the prefix of several.")
    getOutputCol, setOutputCol = outputCol.create_accessors()

    outputCols: ValidatedParam[list[str] | None] = ValidatedParam(
        None, NAMES, "A name or prefix for each input, optionally followed by one for each cross."
    )
    getOutputCols, setOutputCols = outputCols.create_accessors()

    crosses: ValidatedParam[list[list[str]] | None] = ValidatedParam(
        None,
        accept_list(COLUMN_GROUP, "lists of two or more columns, such as [['city', 'shop']]"),
        "Lists of columns, each encoded as one category.",
    )
    getCrosses, setCrosses = crosses.create_accessors()

    handleInvalid: ValidatedParam[HandleInvalid] = ValidatedParam(
        "keep", accept_literal(HandleInvalid), "Whether an unseen category is encoded as such or raises an error."
    )
    getHandleInvalid, setHandleInvalid = handleInvalid.create_accessors()

    handleMissing: ValidatedParam[HandleMissing] = ValidatedParam(
        "category",
        accept_literal(HandleMissing),
        """Whether null is encoded as a category, or gets null or zero in every output. With the last two it has no
        code or column of its own. A cross is missing if any of its columns is, and an array if it is empty.""",
    )
    getHandleMissing, setHandleMissing = handleMissing.create_accessors()

    textNormalization: ValidatedParam[list[NormalizationStep] | None] = ValidatedParam(
        None,
        accept_list(accept_literal(NormalizationStep), "a list out of 'trim', 'nfc', 'nfkc' and 'lower'", True),
        """Steps applied to text inputs, in training and in every way of scoring. "trim" also replaces no-break
        spaces. "nfc" and "nfkc" require Spark 4.""",
    )
    getTextNormalization, setTextNormalization = textNormalization.create_accessors()

    nullValues: ValidatedParam[list[str] | None] = ValidatedParam(
        None,
        accept_list(TEXT, "a list of strings", allows_empty=True),
        "Texts that stand for null in text inputs, compared after `textNormalization`.",
    )
    getNullValues, setNullValues = nullValues.create_accessors()

    numBins: ValidatedParam[int | Mapping[str, int] | None] = ValidatedParam(
        None,
        _BIN_COUNT | accept_by_column(_BIN_COUNT, "a dictionary of those by column"),
        """Cut numeric inputs at quantiles into at most this many categories, also in crosses. A number applies to
        every numeric input. With a dictionary, the columns that are not listed keep a category per value.""",
    )
    getNumBins, setNumBins = numBins.create_accessors()

    dateParts: ValidatedParam[Sequence[DatePartName] | Mapping[str, Sequence[DatePartName]] | None] = ValidatedParam(
        None,
        _DATE_PARTS | accept_by_column(_DATE_PARTS, "a dictionary of those by column"),
        """Replace each date or timestamp input by the inputs `<col>_<part>`, also in crosses. "weekday" is 0 on
        Monday. Timestamps are read in the time zone of the training session.""",
    )
    getDateParts, setDateParts = dateParts.create_accessors()

    _derived_inputs = MappingProxyType[str, InputColumn]({})  # Set on the copy that `_derive_inputs` returns.

    def _validate_params(self) -> None:
        super()._validate_params()
        self._require_exclusive("inputCol", "inputCols")
        self._require_exclusive("outputCol", "outputCols")

    def _check_column_names(self, data_names: list[str]) -> None:
        """Raise an error if a parameter by column names no input. The inputs may be chosen from `data_names`."""

    def _list_names(self, singular: str) -> list[str]:
        """Return the value of a parameter that exists in the singular and in the plural."""
        name = self.getOrDefault(singular)
        return self.getOrDefault(f"{singular}s") or ([name] if name else [])

    def _list_feature_columns(self) -> list[list[str]]:
        """Return the columns of each feature that gets outputs."""
        return [[name] for name in self._list_input_names()] + self._list_crosses()

    def _list_named_columns(self) -> list[str]:
        """Return the names among which `numBins` and `dateParts` select."""
        return [*self._list_names("inputCol"), *itertools.chain.from_iterable(self.getCrosses() or [])]

    def _derive_inputs(self, df: DataFrame) -> Self:
        """Return a copy for one fit, with the inputs that `numBins` and `dateParts` derive from `df`."""
        inputs = resolve_derived_inputs(df, self._list_named_columns(), self.getNumBins(), self.getDateParts())
        encoder = copy.copy(self)
        encoder._derived_inputs = MappingProxyType(inputs)
        return encoder

    def _expand_names(self, names: Iterable[str]) -> list[str]:
        """Return `names` with the parts of a date in place of its column."""
        return [
            input_name
            for name in names
            for input_name in [each.name for each in self._derived_inputs.values() if each.source_name == name]
            or [name]
        ]

    def _list_input_names(self) -> list[str]:
        return self._expand_names(self._list_names("inputCol"))

    def _list_crosses(self) -> list[list[str]]:
        """A cross with a date is repeated for each of its parts."""
        choices = ([self._expand_names([name]) for name in cross] for cross in self.getCrosses() or [])
        return [list(cross) for names in choices for cross in itertools.product(*names)]

    def _get_category_config(self) -> CategoryConfig:
        steps = tuple(self.getTextNormalization() or ())
        null_values = dict.fromkeys(normalize_text(text, steps) for text in self.getNullValues() or ())
        return CategoryConfig(
            text_rules=TextRules(steps, tuple(null_values)),
            handle_missing=self.getHandleMissing(),
            derived_inputs=self._derived_inputs,
        )

    def _get_time_config(self) -> TimeConfig:
        return TimeConfig()


class TableParams(ColumnParams):
    """The parameters of an encoder that keeps a table of statistics per input."""

    minCount: ValidatedParam[float | Mapping[str, float]] = ValidatedParam(
        1,
        _MIN_COUNT | accept_by_column(_MIN_COUNT, "a dictionary of those by column"),
        """Categories with fewer training rows, or a smaller share of them, are infrequent and encoded as one. In a
        dictionary, a cross is named like `city_shop`, and a column that is not listed keeps all its categories.""",
    )
    getMinCount, setMinCount = minCount.create_accessors()

    maxCategories: ValidatedParam[int | None] = ValidatedParam(
        None,
        accept_number(2, integer=True),
        "Keep at most this many categories, including the one for all infrequent categories.",
    )
    getMaxCategories, setMaxCategories = maxCategories.create_accessors()

    stateDir: ValidatedParam[str | None] = ValidatedParam(
        None,
        NAME,
        """A directory on the cluster for tables too large for the driver. Without it they are checkpointed on
        the executors. Delete it once the model is saved or dropped.""",
    )
    getStateDir, setStateDir = stateDir.create_accessors()

    def _get_category_config(self) -> CategoryConfig:
        min_count = self.getOrDefault("minCount")
        return replace(super()._get_category_config(), min_count=min_count, max_categories=self.getMaxCategories())

    def _check_column_names(self, data_names: list[str]) -> None:
        crosses = ["_".join(columns) for columns in self._list_crosses()]
        valid_names = (self._list_input_names() or self._expand_names(data_names)) + crosses
        min_count = self.getMinCount()
        for name in min_count.keys() - set(valid_names) if isinstance(min_count, dict) else ():
            raise InvalidParameterError(
                f"minCount names {name!r}, which is no input. {suggest_name(name, valid_names)}"
            )
