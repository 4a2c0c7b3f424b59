"""Column resolution, category types, labels and the fit specification."""
