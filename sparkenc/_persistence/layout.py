"""The files of a saved model.

Spark Connect can neither rename nor delete. So a model has two slots: a save fills the unused one, commits by
writing its manifest last, and only then empties the other.
"""

import re
from collections.abc import Iterable

SLOTS = ("a", "b")

_DATASET = r"[ab]/(manifest|\d+(-\d+)*/(statistics|values|signatures|sample|history))"
_PART_FILE = r"part-\d{5,}(-tid-\d+)?(-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}[-.\w]*)?"
# Besides the part files: Hadoop's and Databricks' commit markers, and what an interrupted write leaves.
_SPARK_FILE = rf"(\.?({_PART_FILE}|_SUCCESS|_(started|committed)_\w+)(\.crc)?|_temporary/.+)"
_MODEL_FILE = re.compile(rf"(metadata|[ab]|{_DATASET})/{_SPARK_FILE}")


def find_foreign_file(relative_paths: Iterable[str]) -> str | None:
    """Return the first path that is no part of a saved model.

    >>> find_foreign_file(["metadata/part-00000", "a/manifest/_SUCCESS", "a/mine.csv"])
    'a/mine.csv'
    """
    return next((path for path in relative_paths if not _MODEL_FILE.fullmatch(path)), None)


def list_dataset_directories(relative_paths: Iterable[str], slot: str) -> list[str]:
    """Return the directories of a slot's manifest and datasets, with the manifest's first."""
    matches = (re.match(f"{_DATASET}(?=/)", path) for path in relative_paths if path.startswith(f"{slot}/"))
    return sorted({match[0] for match in matches if match}, reverse=True)
