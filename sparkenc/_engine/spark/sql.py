"""SQL text for internal columns.

The engine writes its expressions as SQL, because building one from `Column` objects costs a JVM call per
node. Users' names and values enter that text only through `format_column` and `format_string`.
"""

from collections.abc import Iterable

INTERNAL_PREFIX = "__sparkenc_"


def name_internal(name: str, *indices: int) -> str:
    """Return the name of an internal column."""
    return INTERNAL_PREFIX + "_".join([name, *map(str, indices)])


def filter_internal(names: Iterable[str]) -> list[str]:
    return [name for name in names if name.startswith(INTERNAL_PREFIX)]


def format_double(value: float) -> str:
    return f"({float(value)!r}D)"


def format_string(value: str) -> str:
    """Return a string literal in hexadecimal, so that no quote, backslash or `${variable}` is interpreted."""
    return f"string(X'{value.encode().hex()}')"


def format_column(path: str) -> str:
    """Return a reference to a user's column. Unlike a name in backticks, it is never a variable or a pattern."""
    return f"IDENTIFIER({format_string(path)})"


def format_aliases(expressions: dict[str, str]) -> list[str]:
    return [f"{expression} AS {name}" for name, expression in expressions.items()]


def format_call(function: str, arguments: Iterable[object]) -> str:
    return f"{function}({', '.join(map(str, arguments))})"


def format_array(elements: Iterable[object]) -> str:
    return format_call("array", elements)


def format_sum(terms: list[str]) -> str:
    """Return the sum as a balanced tree. Spark's recursive rules overflow the stack on a chain of hundreds of terms."""
    middle = len(terms) // 2
    return f"({format_sum(terms[:middle])} + {format_sum(terms[middle:])})" if middle else terms[0]


def format_rounded(value: str, step: str) -> str:
    """Return the nearest multiple of `step`, in SQL that every dialect reads alike."""
    return f"(FLOOR(({value}) / {step} + 0.5) * {step})"


def format_hash(*arguments: str) -> str:
    return format_call("xxhash64", arguments or ["0"])


def format_checksum(row_hash: str) -> str:
    """Return an aggregate that ignores row order. With 28 bits per row, 2^36 rows do not overflow it."""
    return f"coalesce(sum(shiftright({row_hash}, 36)), 0)"


def format_double_bits(value: str) -> str:
    """Return the IEEE 754 bits of a finite double's magnitude, with its sign. Spark has no function for them."""
    estimate = f"least(floor(log2(abs({value}))), 1023)"
    exponent = f"greatest({estimate} - int(pow(2, {estimate}) > abs({value})), -1022)"
    bits = f"shiftleft({exponent} + 1022L, 52) + bigint(abs({value}) / pow(2, {exponent}) * pow(2, 52))"
    return f"IF({value} = 0, 0L, bigint(sign({value})) * ({bits}))"
