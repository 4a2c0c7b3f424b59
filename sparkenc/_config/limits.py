"""Limits on users' input. Input beyond one is refused; docs/performance.md lists them."""

MAX_FOLDS = 50
MAX_CLASSES = 100
MAX_SUMS_PER_CATEGORY = 2000
MAX_MAGNITUDE = 1e100  # Weighted sums of the squares of larger labels would overflow.
MAX_OUTPUT_COLUMNS = 1_000
MAX_VECTOR_SIZE = 10_000_000
MAX_NAMED_VECTOR_SIZE = 10_000  # The metadata of a larger vector has its size but no attribute names.
MAX_ARRAY_CARDINALITY = 200_000
MAX_POLYNOMIAL_CARDINALITY = 100
MAX_PERIODS = 100_000
MAX_HALF_LIVES = 1800  # For an order without a history. A double overflows at 2^1024.
MAX_BINS = 256
