"""One module per command. Its `run_command` takes a `Job` and returns the result as JSON data."""
