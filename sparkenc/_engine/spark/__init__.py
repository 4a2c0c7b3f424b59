"""SQL text, and the differences between Spark versions and Spark Connect."""
