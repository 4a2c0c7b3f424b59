"""Text for messages, terminals, paths and SQL identifiers."""

import difflib
import re
from collections.abc import Collection, Iterable, Sequence

_MAX_LISTED_NAMES = 50
_MIN_NAME_SIMILARITY = 0.7


def format_names(names: Iterable[object]) -> str:
    """Return the first `names`, separated by commas."""
    texts = [str(name) for name in names]
    return ", ".join(texts[:_MAX_LISTED_NAMES]) + (", ..." if len(texts) > _MAX_LISTED_NAMES else "")


def suggest_name(name: object, valid_names: Iterable[str]) -> str:
    """Return the sentence that follows the report of an unknown `name`.

    >>> suggest_name("lable", ["input", "label"])
    "Did you mean 'label'? Choose from: input, label."
    """
    by_lower_case = {valid.casefold(): valid for valid in valid_names}
    matches = difflib.get_close_matches(str(name).casefold(), by_lower_case, n=1, cutoff=_MIN_NAME_SIMILARITY)
    question = f"Did you mean {by_lower_case[matches[0]]!r}? " if matches else ""
    return f"{question}Choose from: {format_names(by_lower_case.values())}."


def escape_glob(path: str) -> str:
    """Return `path` for a Spark reader, which interprets a path as a pattern although a writer does not."""
    return re.sub(r"([*?\[\]{}\\])", r"\\\1", path)


def quote_identifier(name: str) -> str:
    """Return `name` as one Spark SQL identifier, even if it contains dots or backticks."""
    return "`" + name.replace("`", "``") + "`"


def format_table(rows: Sequence[Sequence[str]], right_aligned: Collection[int] = ()) -> str:
    """Return `rows` as aligned columns. Control characters, which data can contain, are replaced.

    >>> print(format_table([["column", "levels"], ["city", "7"]], right_aligned=[1]))
    column  levels
    city         7
    """
    printable_rows = [[replace_control_characters(cell) for cell in row] for row in rows]
    widths = [max(map(len, cells)) for cells in zip(*printable_rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.rjust(widths[index]) if index in right_aligned else cell.ljust(widths[index])
            for index, cell in enumerate(row)
        ).rstrip()
        for row in printable_rows
    )


def replace_control_characters(text: str) -> str:
    """Return `text` with a question mark for each character that a terminal would interpret."""
    return "".join(character if character.isprintable() else "?" for character in text)
