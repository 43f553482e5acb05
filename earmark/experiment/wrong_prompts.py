"""The list of a corpus's utterances whose prompts seem not to have been said. All are kept."""

from collections import Counter
from pathlib import Path

from earmark.corpus.sheets import write_tsv
from earmark.experiment.finished import Experiment
from earmark.wording import count

OTHER_WORDS = "other_words.tsv"


def list_other_words(experiment: Experiment, folder: Path) -> None:
    """Write it in `folder`, a draft of exp/, and say what it holds. No doubts make no file."""
    doubts = {
        name: {
            id
            for s in experiment.config.scales
            for id in experiment.pooled(s.name, name).other_words
        }
        for name in experiment.systems
    }
    rows = [
        (u.name, u.speaker_name, u.text, " ".join(names))
        for u in experiment.corpus
        if (names := [name for name, ids in doubts.items() if u.id in ids])
    ]
    if not rows:
        return
    write_tsv(folder / OTHER_WORDS, ("utt", "speaker", "text", "doubted_by"), rows)
    speaker, most = Counter(row[1] for row in rows).most_common(1)[0]
    print(
        f"other-words: the prompt may not be what was said in {count(len(rows), 'utterance')},"
        f" {most} of them by {speaker}. They are kept. Listen to those in"
        f" {experiment.exp / OTHER_WORDS}, and correct any wrong text.",
        end="\n\n",
    )
