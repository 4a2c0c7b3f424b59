"""Performance thresholds of the command line's readers and writers."""

from dataclasses import dataclass

from sparkenc._config.injection import Injectable


@dataclass(frozen=True)
class FileThresholds:
    csv_block_characters: int = 2**22
    """The size of the blocks in which Arrow parses a local CSV file."""
    csv_batch_cells: int = 2_000_000
    """The size of the batches in which Python's `csv` module parses the rest."""
    max_ordered_output_rows: int = 1_000_000
    """The largest directory output that is written as one file in input order. Larger ones are written in parallel."""


FILE_THRESHOLDS = Injectable(FileThresholds())
