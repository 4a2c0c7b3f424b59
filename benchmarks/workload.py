"""Seeded benchmark data: Zipf-distributed categorical columns, six other columns and a label."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.harness import get_session

DATA_DIRECTORY = Path(__file__).parent / "data"
ROWS_PER_FILE = 1_250_000
TIME_SPAN = 2**40
# A multiplier that spreads integer keys over a wide range, as real ids are.
_KEY_MULTIPLIER, _KEY_MODULUS = 2_654_435_761, 2**40


@dataclass(frozen=True)
class Workload:
    """A column per cardinality. `zipf_exponent=0` makes its categories equally frequent."""

    cardinalities: tuple[int, ...]
    zipf_exponent: float = 1.0
    key_type: str = "text"

    @property
    def columns(self):
        return [f"c{index}" for index in range(len(self.cardinalities))]

    def write_parquet(self, row_count, seed=0):
        """Return the directory of the data set, which is written on first use."""
        shape = f"{len(self.cardinalities)}-{sum(self.cardinalities)}-{self.zipf_exponent}-{self.key_type}"
        directory = DATA_DIRECTORY / f"{row_count}-{shape}-{seed}"
        if not (directory / "_SUCCESS").exists():
            directory.mkdir(parents=True, exist_ok=True)
            file_count = max(2, -(-row_count // ROWS_PER_FILE))
            boundaries = np.linspace(0, row_count, file_count + 1).astype(int)
            for index in range(file_count):
                ids = np.arange(boundaries[index], boundaries[index + 1])
                table = self._generate_rows(ids, np.random.default_rng([seed, index]))
                pq.write_table(table, directory / f"{index}.parquet", row_group_size=250_000)
            (directory / "_SUCCESS").touch()
        return str(directory)

    def read_frame(self, row_count, seed=0):
        return get_session().read.parquet(self.write_parquet(row_count, seed))

    def read_with_warm_up(self, row_count, seed=0):
        """Return the data, and a tenth as many rows for the warm-up."""
        return self.read_frame(row_count, seed), self.read_frame(row_count // 10, seed)

    def _generate_rows(self, ids, random):
        row_count = len(ids)
        columns = {"id": ids, "time": random.integers(0, TIME_SPAN, row_count)}
        columns |= {f"x{index}": random.normal(size=row_count).round(3) for index in range(3)}
        columns["quantity"] = random.integers(1, 20, row_count)
        log_odds = np.zeros(row_count)
        for name, cardinality in zip(self.columns, self.cardinalities, strict=True):
            cumulative_weights = np.cumsum(np.arange(1.0, cardinality + 1) ** -self.zipf_exponent)
            codes = np.searchsorted(cumulative_weights, random.random(row_count) * cumulative_weights[-1])
            log_odds += 0.4 * np.sin(codes * 12.9898)
            if self.key_type == "text":
                columns[name] = pc.binary_join_element_wise("level", pa.array(codes).cast(pa.string()), "_")
            else:
                columns[name] = codes * _KEY_MULTIPLIER % _KEY_MODULUS
        columns["label"] = (random.random(row_count) < 1 / (1 + np.exp(-log_odds))).astype(float)
        return pa.table(columns)


TEXT = Workload((2, 10, 50, 200, 1_000, 10_000, 100_000, 1_000_000))
INTEGER = Workload((4, 25, 120, 600, 5_000, 40_000, 150_000, 400_000), zipf_exponent=0.6, key_type="integer")
SMALL = Workload((2, 3, 150))
SMALL_ROW_COUNT = 891
