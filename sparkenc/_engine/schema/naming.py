"""Names of output columns. A name that is made from a category never denotes another category, in any fit."""

import hashlib
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

import pandas as pd

from sparkenc._derivations import spell_interval

INFREQUENT_SUFFIX = "other"
INTERVAL_TYPE = "interval"  # In place of a SQL type, for the categories of a binned input.
_NULL_SUFFIX, _EMPTY_SUFFIX = "null", "empty"
_MAX_SUFFIX_CHARACTERS = 80
_DIGEST_CHARACTERS = 6
_WORDS = re.compile(r"[^_ ]+([_ ][^_ ]+)*")
_SINGLE_UNDERSCORE = re.compile(r"(?<!_)_(?!_)")


def build_prefix(column_names: Iterable[str]) -> str:
    """Return the start of generated names. `VectorAssembler` cannot read names with dots or backticks."""
    return re.sub(r"[.`]", "_", "_".join(column_names))


def number_repeats(names: list[str]) -> list[str]:
    """Return `names` with `_2`, `_3` and so on after each one that repeats an earlier one."""
    unique_names: dict[str, str] = {}
    for name in names:
        candidate, number = name, 1
        while candidate.lower() in unique_names:
            number += 1
            candidate = f"{name}_{number}"
        unique_names[candidate.lower()] = candidate
    return list(unique_names.values())


def build_category_suffix(texts: Sequence[str | None], sql_types: Sequence[str]) -> str:
    """Return the end of the column name of a category, which has a value per column of its cross.

    Where the spelling loses information, a digest of the values follows it.

    >>> [build_category_suffix([text], ["string"]) for text in ("in_store", "New York", None, "A+", "A-")]
    ['in_store', 'New__York', 'null', 'A__9cf893', 'A__0f8fe6']
    """
    parts = [_spell_value(text, sql_type) for text, sql_type in zip(texts, sql_types, strict=True)]
    suffix = "_".join(spelling for spelling, _ in parts)
    has_clear_boundaries = len(parts) == 1 or not any(_SINGLE_UNDERSCORE.search(spelling) for spelling, _ in parts)
    is_reversible = has_clear_boundaries and all(is_exact for _, is_exact in parts)
    return suffix if is_reversible else f"{suffix}_{_compute_digest(list(texts))}"


def resolve_conflicts(prefix: str, suffixes: list[str], reserved_names: set[str]) -> list[str]:
    """Return `prefix_suffix` for each suffix, with a digest where Spark, which ignores case, would confuse it.

    `reserved_names` are in lower case.
    """
    names = [f"{prefix}_{suffix}" for suffix in suffixes]
    counts = Counter(name.lower() for name in names)
    return [
        f"{name}_{_compute_digest([prefix, suffix])}"
        if counts[name.lower()] > 1 or name.lower() in reserved_names
        else name
        for name, suffix in zip(names, suffixes, strict=True)
    ]


def format_category_value(text: str | None, sql_type: str) -> str:
    """Return a value of a table as users write it."""
    if text is None:
        return _NULL_SUFFIX
    if sql_type == "timestamp":
        return str(pd.Timestamp(int(text), unit="us"))
    return text if sql_type == "string" else text.removesuffix(".0")


def _spell_value(text: str | None, sql_type: str) -> tuple[str, bool]:
    """Return a value in letters, marks, digits and underscores, and whether no other value has that spelling."""
    if text and sql_type == INTERVAL_TYPE:
        return spell_interval(text), True
    if text is None or sql_type != "string":
        return re.sub(r"\W", "_", re.sub("^-", "minus", format_category_value(text, sql_type))), True
    if not text:
        return _EMPTY_SUFFIX, True
    kept = "".join(c if c == " " or unicodedata.category(c)[0] in "LMN" else "_" for c in text[:_MAX_SUFFIX_CHARACTERS])
    if kept == text and _WORDS.fullmatch(text) and text not in (_NULL_SUFFIX, _EMPTY_SUFFIX, INFREQUENT_SUFFIX):
        return text.replace(" ", "__"), True
    return kept.replace(" ", "_"), False


def _compute_digest(values: list[str | None]) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:_DIGEST_CHARACTERS]
