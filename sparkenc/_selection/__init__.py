"""How `CategoricalEncoder` selects encodings: a column profile, size rules and a search on a sample."""
