"""Each tested speaker's rating and scores, one for each visit, under a number and not a name."""

from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from earmark.corpus.sheets import write_tsv
from earmark.corpus.utterance import Utterance, by_sitting
from earmark.evaluate.evidence import Evidence
from earmark.evaluate.privacy import speaker_numbers, visit_numbers

KEY = "speaker_key.tsv"


@dataclass(frozen=True)
class Speaker:
    number: int
    visit: int  # 0 if they came once
    utterances: list[Utterance]
    rating: float | None
    scores: dict[str, float]  # by system

    @property
    def title(self) -> str:
        title = f"{self.kind.capitalize() or 'Speaker'} {self.number}"
        return f"{title}, visit {self.visit}" if self.visit else title

    @property
    def kind(self) -> str:
        first = self.utterances[0]
        return "control" if first.is_control else "patient" if first.group else ""

    def error(self, system: str) -> float:
        assert self.rating is not None
        return self.scores[system] - self.rating


def tested_speakers(evidence: Evidence) -> dict[str, list[Speaker]]:
    """By scale, over the utterances that were measured: the rated ones, or all if none is."""
    numbers, visits = speaker_numbers(evidence.tested), visit_numbers(evidence.tested)
    returning = {speaker for (speaker, _), number in visits.items() if number > 1}
    found = {}
    for scale, targets in evidence.targets.items():
        scores = evidence.scored_by(scale)
        scored = [u for u in evidence.tested if all(u.id in each for each in scores.values())]
        rated = [u for u in scored if u.id in targets]
        speakers = (
            Speaker(
                numbers[speaker],
                visits[speaker, visit] * (speaker in returning),
                group,
                round(fmean(targets[u.id] for u in group), 10) if rated else None,
                {name: fmean(by_id[u.id] for u in group) for name, by_id in scores.items()},
            )
            for (speaker, visit), group in by_sitting(rated or scored).items()
        )
        found[scale] = sorted(speakers, key=lambda s: (s.number, s.visit))
    return found


def write_key(path: Path, speakers: dict[str, list[Speaker]]) -> None:
    """Who the report's numbers are. It stays with the study when the report is passed on."""
    firsts = {(s.number, s.visit): s.utterances[0] for each in speakers.values() for s in each}
    rows = ((n, v or None, u.speaker_name, u.visit) for (n, v), u in sorted(firsts.items()))
    write_tsv(path, ("number", "visit_number", "speaker", "visit"), rows)
