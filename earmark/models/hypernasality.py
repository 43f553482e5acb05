"""The networks of Mathad et al. (ICASSP 2021), and the hierarchical one that they propose."""

from torch import Tensor, nn

from earmark.models.base import Network, summarise_in_pieces
from earmark.models.layers import Dense, Dropout, Score
from earmark.models.pooling import AttentionPooling, FinalPooling, MeanPooling
from earmark.models.ragged import Batch, Ragged
from earmark.models.recurrent import Bidirectional


class Blstm(nn.Module):
    """[frames, input_dim] to [frames, 2 * cells], with dropout on the states."""

    def __init__(self, input_dim: int, cells: int, dropout: float) -> None:
        super().__init__()
        self.layer = Bidirectional(nn.LSTM, input_dim, cells)
        self.dropout = Dropout(dropout)

    def forward(self, frames: Ragged) -> Ragged:
        return frames.holding(self.dropout(self.layer(frames).values))


class Framewise(Network):
    """Trains every frame against its utterance's score, and averages the frames' outputs."""

    def frame_scores(self, frames: Ragged) -> Tensor:
        raise NotImplementedError

    def forward(self, batch: Batch) -> Tensor:
        frames = batch.utterances
        return frames.holding(self.frame_scores(frames)).means()

    def losses(self, batch: Batch, targets: Tensor) -> Tensor:
        frames = batch.utterances
        frame_targets = targets.repeat_interleave(targets.new_tensor(frames.lengths).long())
        return frames.holding((self.frame_scores(frames) - frame_targets).square()).means()


class Ffdnn(Framewise):
    def __init__(self, input_dim: int, width: int = 512, dropout: float = 0.5) -> None:
        super().__init__()
        self.hidden = nn.Sequential(*(Dense(n, width, dropout) for n in (input_dim, width, width)))
        self.output = Score(width)

    def frame_scores(self, frames: Ragged) -> Tensor:
        return self.output(self.hidden(frames.values))


class BlstmFramewise(Framewise):
    def __init__(self, input_dim: int, cells: int = 128, dropout: float = 0.5) -> None:
        super().__init__()
        self.blstm = Blstm(input_dim, cells, dropout)
        self.output = Score(2 * cells)

    def frame_scores(self, frames: Ragged) -> Tensor:
        return self.output(self.blstm(frames).values)


class PooledBlstm(Network):
    """A BLSTM, pooling over time, and one linear output."""

    def __init__(self, input_dim: int, cells: int = 128, dropout: float = 0.5) -> None:
        super().__init__()
        self.blstm = Blstm(input_dim, cells, dropout)
        self.output = Score(2 * cells)
        self.pooling = self.make_pooling(2 * cells)

    def make_pooling(self, size: int) -> nn.Module:
        raise NotImplementedError

    def pooled(self, frames: Ragged) -> Tensor:
        return self.pooling(self.blstm(frames))

    def forward(self, batch: Batch) -> Tensor:
        return self.output(self.pooled(batch.utterances))


class BlstmFinal(PooledBlstm):
    def make_pooling(self, size: int) -> nn.Module:
        return FinalPooling()


class BlstmMean(PooledBlstm):
    def make_pooling(self, size: int) -> nn.Module:
        return MeanPooling()


class BlstmAttention(PooledBlstm):
    pooling: AttentionPooling

    def make_pooling(self, size: int) -> nn.Module:
        return AttentionPooling(size)

    def attention(self, utterance: Ragged) -> Tensor:
        return self.pooling.weights(self.blstm(utterance).values)


class BlstmHierarchical(BlstmAttention):
    """Attention over each sentence's frames, then over a speaker's sentences."""

    def __init__(self, input_dim: int, cells: int = 128, dropout: float = 0.5) -> None:
        super().__init__(input_dim, cells, dropout)
        self.sentence_pooling = AttentionPooling(2 * cells)

    def forward(self, batch: Batch) -> Tensor:
        sentences = Ragged(summarise_in_pieces(self.pooled, batch.frames), batch.counts)
        return self.output(self.sentence_pooling(sentences))
