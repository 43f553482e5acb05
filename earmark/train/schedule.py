"""How long and how fast a network learns."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch_size: int
    learning_rate: float
    final_learning_rate: float | None = None  # None keeps the rate constant
    decay_epochs: int = 50
    decay_power: float = 0.9
    all_versions: bool = False  # show every version each epoch, not one drawn afresh

    def rate_at(self, epoch: int) -> float:
        """The learning rate of an epoch, counted from 0: polynomial decay, then the final rate."""
        if self.final_learning_rate is None:
            return self.learning_rate
        if epoch >= self.decay_epochs:
            return self.final_learning_rate
        remaining = (1 - epoch / self.decay_epochs) ** self.decay_power
        return self.final_learning_rate + remaining * (
            self.learning_rate - self.final_learning_rate
        )
