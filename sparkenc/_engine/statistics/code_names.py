"""The names of a table's codes, for output columns and metadata."""

from collections.abc import Callable

from sparkenc._config.limits import MAX_NAMED_VECTOR_SIZE
from sparkenc._derivations import Bins
from sparkenc._engine.schema.naming import INFREQUENT_SUFFIX, INTERVAL_TYPE, format_category_value
from sparkenc._engine.statistics.layout import CODE_INDEX
from sparkenc._engine.statistics.state import FittedStatistics

NameCategory = Callable[[list[str | None], list[str]], str]


def name_codes(statistics: FittedStatistics, feature_index: int, name_category: NameCategory) -> list[str]:
    """Return a name per code. Of several categories with one code, the name that sorts first is used."""
    table = statistics.tables[feature_index]
    inputs = statistics.spec.get_inputs(feature_index)
    sql_types = [INTERVAL_TYPE if isinstance(column.derivation, Bins) else column.sql_type for column in inputs]
    names = [f"unused_code_{code}" for code in range(table.frequent_code_count)]
    codes = table.driver_statistics[:, CODE_INDEX]
    categories = table.driver_rows["v"].filter(codes >= 0).to_pylist()
    category_names = (name_category(texts[: len(sql_types)], sql_types) for texts in categories)
    for name, code in sorted(zip(category_names, codes[codes >= 0], strict=True), reverse=True):
        names[int(code)] = name
    return names + [INFREQUENT_SUFFIX] * table.has_infrequent


def list_code_labels(statistics: FittedStatistics, feature_index: int) -> list[str] | None:
    """Return each code's category as users write it, or None if there are too many for a column's metadata."""
    table = statistics.tables[feature_index]
    if table.code_count > MAX_NAMED_VECTOR_SIZE or table.distributed_rows is not None:
        return None
    return name_codes(
        statistics, feature_index, lambda texts, types: "_".join(map(format_category_value, texts, types))
    )
