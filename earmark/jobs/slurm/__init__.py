"""Running jobs as slurm arrays."""
