"""Finding the patient's take of each prompt in a whole sitting. docs/cutting.md explains it."""
