"""Pages and figures, from typed results and plain arrays."""
