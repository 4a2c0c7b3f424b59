"""What an encoder requests from the engine. A model keeps it, to read later DataFrames as `fit` read its own."""

from dataclasses import dataclass, field, fields

from sparkenc._config.effects import DEFAULT_MAX_ITERATIONS
from sparkenc._engine.schema.categories import Feature, InputColumn
from sparkenc._engine.schema.labels import Label
from sparkenc._engine.schema.text import NO_TEXT_RULES, TextRules
from sparkenc._engine.schema.time_spec import TimeSpec

# A number of rows, or below 1 a share of the rows; or those by feature name.
MinCount = float | dict[str, float]


@dataclass(frozen=True)
class EffectSpec:
    """The features whose effects are fitted jointly. A penalty that is None or absent is estimated."""

    feature_indices: list[int]
    fixed_penalties: list[float | None] = field(default_factory=list)
    tolerance: float | None = None
    max_iterations: int = DEFAULT_MAX_ITERATIONS
    # Measured by `fit` on all rows: the penalties by feature and response, and the intercepts by response.
    penalties: list[list[float]] = field(default_factory=list)
    intercepts: list[float] = field(default_factory=list)
    iteration_count: int = 0
    has_converged: bool = False


@dataclass(frozen=True)
class TargetSpec:
    """The labels, and the method that keeps training rows from their own labels.

    `gap` and `half_life`, in the unit of `order`, apply where training rows are encoded by windows alone. A format 1
    model, which has no history, stores them here. Other models keep them in their `TimeSpec`.
    """

    labels: list[Label]
    method: str = "kfold"
    fold_count: int = 5
    seed: int = 42
    weight_column: str | None = None
    order: InputColumn | None = None
    fold_by: list[InputColumn] = field(default_factory=list)
    fold_column: str | None = None
    stratify: bool = False
    id_columns: list[str] = field(default_factory=list)  # Read by `fit` alone, and saved as the row key.
    noise: float = 0.0
    gap: float = 0.0
    half_life: float | None = None
    quantiles: list[float] = field(default_factory=list)
    sums_squares: bool = False
    estimates_smoothing: bool = False
    effects: EffectSpec | None = None
    # Measured by `fit`.
    first_fold: int = 0
    order_span: list[float] = field(default_factory=list)
    has_unlabelled_rows: bool = False

    @property
    def protects_training_rows(self) -> bool:
        """Whether training rows get other values than new rows."""
        return self.method != "plain" or self.noise > 0

    @property
    def split_columns(self) -> list[str]:
        """The user's columns that determine folds or order. Without any, the row key does."""
        names = [column.name for column in [*self.fold_by, self.order] if column]
        return [self.fold_column] if self.fold_column else names

    @property
    def description(self) -> str:
        folds = "the given folds" if self.fold_column else f"{self.fold_count} folds"
        return folds if self.method == "kfold" else f"method {self.method}"

    @property
    def label_names(self) -> list[str]:
        return [label.column.name for label in self.labels]


@dataclass(frozen=True)
class FitSpec:
    """The inputs and features. `salt` varies the hash of categories after a collision.

    `time_zone` is the training session's, in which scoring without Spark reads timestamps that have none. With
    `time`, the model keeps a history, and each row is encoded as of its own time.
    """

    inputs: list[InputColumn]
    features: list[Feature]
    min_count: MinCount = 1
    max_categories: int | None = None
    text_rules: TextRules = NO_TEXT_RULES
    time_zone: str = "UTC"
    salt: int = 0
    handle_missing: str = "category"
    time: TimeSpec | None = None

    @property
    def groups_infrequent(self) -> bool:
        return self.min_count != 1 or self.max_categories is not None

    @property
    def total_feature_index(self) -> int:
        """A feature whose table adds up to the data as a whole."""
        scalar_indices = [index for index in range(len(self.features)) if not self.is_array(index)]
        return min(scalar_indices, key=lambda index: len(self.features[index].input_indices))

    @property
    def category_columns(self) -> list[str]:
        """The columns that the categories determine. The source of a bin or date part can still identify a row."""
        return [column.name for column in self.inputs if not column.derivation]

    def get_min_count(self, feature_index: int) -> float:
        name = self.features[feature_index].name
        return self.min_count.get(name, 1) if isinstance(self.min_count, dict) else self.min_count

    def get_inputs(self, feature_index: int) -> list[InputColumn]:
        return [self.inputs[index] for index in self.features[feature_index].input_indices]

    def is_array(self, feature_index: int) -> bool:
        return any(column.is_array for column in self.get_inputs(feature_index))

    def with_target(self, target: TargetSpec) -> "SupervisedSpec":
        return SupervisedSpec(**{each.name: getattr(self, each.name) for each in fields(FitSpec)}, target=target)


@dataclass(frozen=True, kw_only=True)
class SupervisedSpec(FitSpec):
    """The specification of an encoder that reads labels."""

    target: TargetSpec
