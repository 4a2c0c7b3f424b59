"""Cross-validating the encodings on the user's data, and reporting on it."""
