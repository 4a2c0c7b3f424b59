"""Thresholds that select between execution strategies. None of them changes an output value."""

from dataclasses import dataclass

from sparkenc._config.injection import Injectable


@dataclass(frozen=True)
class PerformanceThresholds:
    # Statistics tables
    max_driver_bytes: int = 224_000_000
    """All tables of a model that are collected to the driver, together."""
    min_broadcast_row_share: float = 1e-4
    """A category of a distributed table with this share of the rows is broadcast, so that it causes no skew."""
    features_per_aggregation: int = 50
    """For wide columnar input. The sums of so many features stay in the processor's cache."""
    max_sums_per_row: int = 24
    """With more sums, rows are grouped by category and fold first, so that each row adds to one fold's sums only."""
    max_shared_width_ratio: int = 3
    """The input's shuffles are shared while it has so many columns per column that the aggregation reads."""

    # Sending driver data to Spark
    max_upload_chunk_bytes: int = 24 * 2**20
    """Below the size up to which Spark keeps Arrow data as a local relation."""
    min_packed_rows: int = 5000
    packed_row_bytes: int = 2**18
    max_connect_plan_table_bytes: int = 2**16
    """A larger table is sent to a Connect server once, and not with every request that contains its plan."""

    # Lookups
    min_rows_for_final_values: int = 200_000
    """From so many training rows, formulas run per category and are joined, at the cost of a job per feature."""
    max_final_value_columns: int = 24
    min_batched_features: int = 16
    """In rows too wide for code generation, so many features with one formula repay a job for their final values."""
    broadcast_job_cost_values: int = 16_000
    """A broadcast job takes as long as inlining this many table values into the query."""
    field_copies_per_inlined_value: int = 250
    """In rows too wide for code generation each join copies every field. An inlined value costs so many copies."""
    max_inlined_values: int = 4_000_000
    """Per kind of table in a query. Every task receives these values."""
    max_connect_inlined_values: int = 100_000
    max_inlined_vector_size: int = 2_000
    max_broadcast_vector_size: int = 2**20

    # Projection stages, in characters of SQL, which approximate the bytes of generated code
    lookup_sql_characters: int = 600
    history_lookup_sql_characters: int = 2400
    max_stage_sql_characters: int = 4600
    max_wide_stage_sql_characters: int = 10_000
    """Spark splits the code for wide rows itself and each stage copies them, but the caller may still drop columns."""

    # Windows
    min_range_partitioned_rows: int = 50_000
    """Fewer rows are windowed in one task."""
    min_rows_per_range_cell: int = 16
    """All categories of a feature are split into ranges if each category keeps this many rows per range."""
    min_skewed_row_share: float = 1 / 256
    max_windows_without_join: int = 2
    """So many windows cost less on whole rows than on narrow rows that are joined back."""
    max_separate_windows: int = 12
    """More features share one window, since the planning and the width of the rows grow with each."""

    # Duplicate rows
    min_rows_for_duplicate_counting: int = 100_000
    duplicates_per_task: int = 10_000


PERFORMANCE = Injectable(PerformanceThresholds())
