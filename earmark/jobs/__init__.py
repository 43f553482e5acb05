"""Job runners, and what a job needs to do its share. Standard library only."""
