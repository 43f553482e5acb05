"""Each tested speaker's rating and scores, one for each visit."""

from dataclasses import dataclass
from statistics import fmean

from earmark.corpus.utterance import Utterance, by_sitting
from earmark.experiment.finished import Experiment


@dataclass(frozen=True)
class Speaker:
    utterances: list[Utterance]
    rating: float | None
    scores: dict[str, float]  # by system

    @property
    def name(self) -> str:
        first = self.utterances[0]
        return f"{first.speaker_name}, visit {first.visit}" if first.visit else first.speaker_name

    @property
    def group(self) -> str:
        return self.utterances[0].group

    @property
    def kind(self) -> str:
        return "control" if self.utterances[0].is_control else "patient" if self.group else ""

    def error(self, system: str) -> float:
        assert self.rating is not None
        return self.scores[system] - self.rating


def tested_speakers(experiment: Experiment) -> list[Speaker]:
    """Over the utterances that stage 5 measured: the rated ones, or all if none is rated."""
    rated = [u for u in experiment.tested if u.ratings]
    scores = {name: experiment.held_out[name].scores for name in experiment.systems}
    return [
        Speaker(
            group,
            round(fmean(u.score or 0 for u in group), 10) if rated else None,
            {name: fmean(by_id[u.id] for u in group) for name, by_id in scores.items()},
        )
        for group in by_sitting(rated or experiment.tested).values()
    ]
