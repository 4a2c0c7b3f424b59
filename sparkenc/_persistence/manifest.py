"""The manifest of a saved model, for the readers with and without Spark."""

import json
from collections.abc import Iterable
from typing import Any

from sparkenc._persistence.migration import migrate_model
from sparkenc.exceptions import SavedModelError

FORMAT_VERSION = 2


def format_manifest(generation: int, slot: str, model: dict[str, Any]) -> str:
    manifest = {"sparkenc": FORMAT_VERSION, "generation": generation, "slot": slot, "model": model}
    return json.dumps(manifest, separators=(",", ":"))


def find_latest_manifest(texts: Iterable[str]) -> dict[str, Any] | None:
    """Return the newest of the slots' manifests that is complete."""
    manifests = []
    for text in texts:
        try:
            manifests.append(json.loads(text))
        except ValueError:  # An emptied slot, or a save that was interrupted.
            continue
    return max(manifests, key=lambda manifest: manifest.get("generation", 0), default=None)


def load_manifest(texts: Iterable[str], path: str) -> dict[str, Any]:
    """Return the newest complete manifest in the current format. `path` names the model in an error."""
    manifest = find_latest_manifest(texts)
    if manifest is None:
        raise SavedModelError(
            f"Cannot load the model at '{path}': its manifest is missing or truncated. Copy or save the model "
            "again. The models of a saved pipeline are in its stages directory."
        )
    if manifest["sparkenc"] > FORMAT_VERSION:
        raise SavedModelError(
            f"The model at '{path}' has format {manifest['sparkenc']}, and this sparkenc reads formats up to "
            f"{FORMAT_VERSION}. Upgrade sparkenc."
        )
    return manifest | {"model": migrate_model(manifest["model"], manifest["sparkenc"])}


def build_incomplete_error(path: str, dataset: str) -> SavedModelError:
    return SavedModelError(
        f"Cannot load the model at '{path}': {dataset} is missing or truncated. Copy or save the model again."
    )
