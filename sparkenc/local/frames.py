"""Reading columns from pandas, Polars and Arrow data or a dictionary, and returning outputs in the same kind."""

import re
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sparkenc._text import suggest_name
from sparkenc.exceptions import InvalidDataError, InvalidTypeError
from sparkenc.local.categories import is_missing
from sparkenc.local.vectors import SparseColumn, create_not_numeric_error

# A one-dimensional array, which is masked where it is null; a matrix with a dense vector per row; or sparse vectors.
OutputColumn = np.ndarray | SparseColumn

_PATH_PART = re.compile(r"`((?:[^`]|``)+)`|([^.`]+)")


def split_column_path(name: str) -> list[str]:
    """Return the parts of a dotted name, in which backticks quote a part."""
    return [plain or quoted.replace("``", "`") for quoted, plain in _PATH_PART.findall(name)]


def find_column(name: str, names: Collection[Any]) -> tuple[Any, list[str]] | None:
    """Return the one of `names` that holds the column `name`, and the struct fields that lead from there to it.

    As in Spark, a whole name precedes a dotted path, and letter case is ignored.
    """
    if name in names:
        return name, []
    for first, *fields in ([name], split_column_path(name) or [name]):
        matches = [other for other in names if str(other).lower() == first.lower()]
        if first in matches or len(matches) == 1:
            return (first if first in matches else matches[0]), fields
        if matches:
            raise InvalidDataError(f"The column {name!r} is ambiguous: the data has {matches}. Keep one of them.")
    return None


def require_column(name: str, names: Collection[Any]) -> tuple[Any, list[str]]:
    """Return the result of `find_column`, or raise if there is none."""
    location = find_column(name, names)
    if location is None:
        raise InvalidDataError(f"The model requires the column {name!r}. {suggest_name(name, map(str, names))}")
    return location


def get_row_value(row: Mapping[str, Any], name: str) -> Any:
    """Return the value of the column `name` in `row`."""
    key, fields = require_column(name, row)
    value = row[key]
    for field in fields:
        if is_missing(value):
            return None
        if not isinstance(value, Mapping):
            raise _create_not_struct_error(name, type(value).__name__)
        value = value[require_column(field, value)[0]]
    return value


def is_list(array: pa.Array) -> bool:
    return isinstance(array, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray)


class Frame:
    """The user's data, and the `outputs` that have been computed for it."""

    def __init__(self, data: Any) -> None:
        # A Spark job imports this package for its drift table, on clusters that may lack narwhals.
        import narwhals.stable.v2 as nw
        from narwhals.exceptions import DuplicateError

        try:
            self._frame = nw.from_native(data, eager_only=True)
        except DuplicateError as error:
            raise InvalidDataError(f"The data has ambiguous column names. Rename or drop them. {error}") from None
        except TypeError:
            raise InvalidTypeError(
                f"Expected a pandas or Polars DataFrame or an Arrow Table, got {type(data).__module__}."
                f"{type(data).__name__}. Collect a lazy or Spark DataFrame first; use transform_row for a dictionary."
            ) from None
        self.input_names: list[Any] = list(self._frame.columns)
        self.outputs: dict[str, OutputColumn] = {}

    @property
    def names(self) -> list[Any]:
        return [*self.input_names, *self.outputs]

    def read_array(self, name: str) -> pa.Array:
        """Return the column `name` as an Arrow array."""
        key, fields = require_column(name, self.names)
        try:
            array = _convert_to_arrow(self.outputs[key]) if key in self.outputs else self._frame[[key]][:, 0].to_arrow()
        except (pa.ArrowException, OverflowError) as error:
            raise InvalidTypeError(f"Cannot read the column {name!r}: {error}. Convert it to one type.") from None
        if isinstance(array, pa.ChunkedArray):
            array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
        for field in fields:
            if array.null_count == len(array):
                return pa.nulls(len(array))
            if not pa.types.is_struct(array.type):
                raise _create_not_struct_error(name, array.type)
            field_names = [child.name for child in array.type]
            array = pc.struct_field(array, [field_names.index(require_column(field, field_names)[0])])
        return array

    def read_matrix(self, name: str) -> np.ndarray:
        """Return the numeric or vector column `name` as a float matrix with NaN for null."""
        output = self.outputs.get(name)
        if isinstance(output, SparseColumn):
            return output.to_matrix()
        if output is not None and output.ndim == 2:
            return output
        array = self.read_array(name)
        widths = pc.list_value_length(array).unique().to_pylist() if is_list(array) else [1]
        numbers = array.flatten() if is_list(array) else array
        checks = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean, pa.types.is_null)
        if len(widths) > 1 or None in widths or not any(check(numbers.type) for check in checks):
            raise create_not_numeric_error(name, array.type)
        floats = numbers.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        return floats.reshape(len(array), max(widths, default=0))

    def to_native(self, kept_names: list[Any]) -> Any:
        """Return the input columns `kept_names` and then the outputs, as the kind of data that was given."""
        import narwhals.stable.v2 as nw

        if self._frame.implementation.is_pandas():
            # narwhals has no columns of Python objects, which vectors are in pandas.
            data = self._frame.to_native()
            columns = {name: _convert_to_pandas(output) for name, output in self.outputs.items()}
            kept = data if kept_names == self.input_names else data[kept_names]
            return pd.concat([kept, pd.DataFrame(columns, index=data.index, copy=False)], axis=1)
        table = pa.table({name: _convert_to_arrow(output) for name, output in self.outputs.items()})
        outputs = nw.from_arrow(table, backend=self._frame.implementation)
        return self._frame.with_columns(*outputs.iter_columns()).select(*kept_names, *self.outputs).to_native()


def _convert_to_arrow(output: OutputColumn) -> pa.Array:
    if isinstance(output, SparseColumn):
        return output.to_arrow()
    if output.ndim == 2:
        return pa.FixedSizeListArray.from_arrays(output.ravel(), output.shape[1])
    return pa.array(output)


def _convert_to_pandas(output: OutputColumn) -> np.ndarray:
    if isinstance(output, SparseColumn):
        return output.to_objects()
    if output.ndim == 2:
        return np.fromiter(output, object, len(output))
    return np.ma.filled(output.astype(float), np.nan) if isinstance(output, np.ma.MaskedArray) else output


def _create_not_struct_error(name: str, type_name: object) -> InvalidTypeError:
    return InvalidTypeError(f"The model reads {name!r} from a struct, but the data holds {type_name}. Pass a struct.")
