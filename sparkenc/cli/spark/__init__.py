"""Starting or joining a Spark session, and cancelling its jobs."""
