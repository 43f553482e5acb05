"""Job runners, atomic files and stamps. Standard library only."""
