"""Row keys, folds and the detection of training rows."""
