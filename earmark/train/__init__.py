"""Training and running networks: batches, the loop, checkpoints and prediction."""
