"""One module per encoder: its parameters and its formula."""
