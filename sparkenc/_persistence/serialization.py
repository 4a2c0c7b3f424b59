"""The specification of a model as JSON. The keys here are the saved format, whatever the fields are named."""

from typing import Any

from sparkenc._derivations import derivation_from_dict, derivation_to_dict
from sparkenc._engine.identity.fingerprint import TrainingIdentity
from sparkenc._engine.identity.row_key_spec import RowKeySpec
from sparkenc._engine.schema.categories import Feature, InputColumn
from sparkenc._engine.schema.labels import Label
from sparkenc._engine.schema.spec import EffectSpec, FitSpec, SupervisedSpec, TargetSpec
from sparkenc._engine.schema.text import TextRules
from sparkenc._engine.statistics.codes import CodeAssignment
from sparkenc._engine.transform.encoding import ENCODINGS_BY_KIND, Encoding
from sparkenc._persistence.history_io import time_from_dict, time_to_dict

Saved = dict[str, Any]

# JSON key -> field, for the fields that hold plain JSON values.
_COLUMN_KEYS = {"name": "name", "kind": "sql_type", "many": "is_array", "widens_floats": "widens_floats"}
_FEATURE_KEYS = {"name": "name", "inputs": "input_indices"}
_LABEL_KEYS = {"classes": "output_classes", "all_classes": "all_classes", "centre": "center", "offset": "offset"}
_SPEC_KEYS = {
    "min_count": "min_count",
    "max_categories": "max_categories",
    "time_zone": "time_zone",
    "salt": "salt",
    "handle_missing": "handle_missing",
}
_TARGET_KEYS = {
    "method": "method",
    "folds": "fold_count",
    "seed": "seed",
    "weight": "weight_column",
    "fold_col": "fold_column",
    "stratify": "stratify",
    "noise": "noise",
    "gap": "gap",
    "half_life": "half_life",
    "quantiles": "quantiles",
    "squares": "sums_squares",
    "auto_smoothing": "estimates_smoothing",
    "first_fold": "first_fold",
    "order_span": "order_span",
    "has_unlabelled": "has_unlabelled_rows",
}
_EFFECT_KEYS = {
    name: name
    for name in (
        *("feature_indices", "fixed_penalties", "tolerance", "max_iterations"),
        *("penalties", "intercepts", "iteration_count", "has_converged"),
    )
}
_CODE_ASSIGNMENT_KEYS = {"features": "feature_indices", "order": "order"}
_ROW_KEY_KEYS = {
    name: name
    for name in (
        *("columns", "column_types", "is_id", "folds_by_id", "has_copies", "is_nondeterministic", "is_keyless"),
        *("has_skewed_duplicates", "bucket_input", "label_type", "strata"),
    )
}


def spec_to_dict(spec: FitSpec) -> Saved:
    return _write_fields(spec, _SPEC_KEYS) | {
        "inputs": [_column_to_dict(column) for column in spec.inputs],
        "features": [_write_fields(feature, _FEATURE_KEYS) for feature in spec.features],
        "text_normalization": list(spec.text_rules.steps),
        "null_values": list(spec.text_rules.null_values),
        "time": spec.time and time_to_dict(spec.time),
        "supervision": _target_to_dict(spec.target) if isinstance(spec, SupervisedSpec) else None,
    }


def spec_from_dict(saved: Saved) -> FitSpec:
    spec = FitSpec(
        inputs=[_column_from_dict(column) for column in saved["inputs"]],
        features=[Feature(**_read_fields(feature, _FEATURE_KEYS)) for feature in saved["features"]],
        text_rules=TextRules(tuple(saved["text_normalization"]), tuple(saved["null_values"])),
        time=saved["time"] and time_from_dict(saved["time"]),
        **_read_fields(saved, _SPEC_KEYS),
    )
    return spec.with_target(_target_from_dict(saved["supervision"])) if saved["supervision"] else spec


def code_assignment_to_dict(assignment: CodeAssignment) -> Saved:
    return _write_fields(assignment, _CODE_ASSIGNMENT_KEYS)


def code_assignment_from_dict(saved: Saved) -> CodeAssignment:
    return CodeAssignment(**_read_fields(saved, _CODE_ASSIGNMENT_KEYS))


def identity_to_dict(identity: TrainingIdentity) -> Saved:
    fingerprint = identity.fingerprint
    return {
        "row_key": _write_fields(identity.row_key, _ROW_KEY_KEYS),
        "checksums": [[checksum.row_count, checksum.value] for checksum in fingerprint.checksums],
        "sums_row_hashes": fingerprint.sums_row_hashes,
        "threshold": fingerprint.keys.threshold,
        "entry_counts": [len(each.hashes) for each in (fingerprint.keys, fingerprint.labels) if each],
    }


def row_key_from_dict(saved: Saved) -> RowKeySpec:
    return RowKeySpec(**_read_fields(saved, _ROW_KEY_KEYS))


def encoding_to_dict(encoding: Encoding) -> Saved:
    return {"kind": encoding.kind, "fields": encoding.to_dict(), "scoring": encoding.describe_scoring()}


def encoding_from_dict(saved: Saved) -> Encoding:
    return ENCODINGS_BY_KIND[saved["kind"]].from_dict(saved["fields"])


def _target_to_dict(target: TargetSpec) -> Saved:
    return _write_fields(target, _TARGET_KEYS) | {
        "labels": [
            _write_fields(label, _LABEL_KEYS) | {"column": _column_to_dict(label.column)} for label in target.labels
        ],
        "effects": target.effects and _write_fields(target.effects, _EFFECT_KEYS),
        "order": target.order and _column_to_dict(target.order),
        "fold_by": [_column_to_dict(column) for column in target.fold_by],
    }


def _target_from_dict(saved: Saved) -> TargetSpec:
    return TargetSpec(
        labels=[
            Label(_column_from_dict(each["column"]), **_read_fields(each, _LABEL_KEYS)) for each in saved["labels"]
        ],
        effects=saved["effects"] and EffectSpec(**_read_fields(saved["effects"], _EFFECT_KEYS)),
        order=saved["order"] and _column_from_dict(saved["order"]),
        fold_by=[_column_from_dict(column) for column in saved["fold_by"]],
        **_read_fields(saved, _TARGET_KEYS),
    )


def _column_to_dict(column: InputColumn) -> Saved:
    return _write_fields(column, _COLUMN_KEYS) | {"derivation": derivation_to_dict(column.derivation)}


def _column_from_dict(saved: Saved) -> InputColumn:
    return InputColumn(**_read_fields(saved, _COLUMN_KEYS), derivation=derivation_from_dict(saved["derivation"]))


def _write_fields(instance: object, keys: dict[str, str]) -> Saved:
    return {key: getattr(instance, name) for key, name in keys.items()}


def _read_fields(saved: Saved, keys: dict[str, str]) -> dict[str, Any]:
    return {name: saved[key] for key, name in keys.items()}
