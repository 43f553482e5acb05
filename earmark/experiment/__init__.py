"""The stages as functions: planning fits, running them, judging them and packing."""
