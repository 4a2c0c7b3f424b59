"""What the command prints: progress, error messages and the summary."""
