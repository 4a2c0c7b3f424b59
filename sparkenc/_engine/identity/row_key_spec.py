"""How a model tells its training rows apart."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class RowKeySpec:
    """The row key: the inputs together with `columns`."""

    columns: list[str] = field(default_factory=list)
    # The SQL type of each column in `fit`, to which a later DataFrame's column is cast before it is hashed.
    column_types: dict[str, str] = field(default_factory=dict)
    # The columns tell rows apart without the inputs, so they alone decide which rows are sampled.
    is_id: bool = False
    # The columns alone decide the fold too.
    folds_by_id: bool = False
    # Rows that share the key are copies of one row.
    has_copies: bool = False
    # A column comes from an expression such as `rand()` after a shuffle, so the next read may give other values.
    is_nondeterministic: bool = False
    # Many unrelated rows share the key. They are numbered, and the number is hashed into the fold.
    is_keyless: bool = False
    # So many share it that they are counted before they are numbered. The numbers are the same either way.
    has_skewed_duplicates: bool = field(default=False, compare=False)
    # The index of the input that alone, with the label, decides the bucket of a label hash. None means all inputs.
    bucket_input: int | None = None
    # Labels are hashed at this precision. Single precision survives a cast to float.
    label_type: str = "float"
    # With `stratify`: for the hash of each class, the bins of the fold hash at which its folds start.
    strata: dict[str, list[int]] = field(default_factory=dict)

    def describe(self) -> str:
        """Return a phrase that names the key."""
        names = ", ".join(map(repr, self.columns))
        if self.is_keyless:
            return "none (duplicate rows are numbered)"
        key = names if self.is_id else " and ".join(filter(None, ["the inputs", names]))
        return f"{key} (copies share a fold)" if self.has_copies else key
