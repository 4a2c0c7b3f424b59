"""Self-contained HTML reports: matplotlib figures in Jinja templates. Both libraries are imported on first use."""
