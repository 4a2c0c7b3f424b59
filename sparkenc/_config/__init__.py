"""Named constants, by kind: user limits, performance thresholds and statistical thresholds."""
