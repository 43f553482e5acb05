"""Stage 0's search for another voice in recordings of one prompt each."""

from pathlib import Path

from earmark.align.cutting.single import find_other_voice, without_other_voice
from earmark.config import Config
from earmark.corpus.pcm import read_pcm, write_pcm
from earmark.corpus.utterance import Utterance
from earmark.jobs.cores import available_cores
from earmark.jobs.forks import spread
from earmark.store.atomic import write_text
from earmark.wording import count, listed


def remove_other_voices(utterances: list[Utterance], listing: Path, config: Config) -> str:
    """For stage 0: silence another voice in the WAVs, and list them with those that are doubted."""
    if "voices" in config.trust:
        return "Other voices: not looked for."

    def examine(lot: list[Utterance]) -> list[tuple[str, bool]]:
        found = []
        for utterance in lot:
            pcm = read_pcm(utterance.audio)
            if other := find_other_voice(pcm, utterance.text, config.language):
                found.append((utterance.name, bool(other.patient)))
            if other and other.patient:
                with utterance.audio.open("wb") as file:
                    write_pcm(file, without_other_voice(pcm, other.patient))
        return found

    lots = [utterances[at : at + 200] for at in range(0, len(utterances), 200)]
    found = [each for lot in spread(examine, lots, available_cores()) for each in lot]
    words = {True: "cut out of", False: "doubted but kept in"}
    write_text(listing, "".join(f"{words[is_cut]} {name}\n" for name, is_cut in found))
    if not found:
        return "Other voices: none heard."
    names = {
        phrase: [name for name, is_cut in found if is_cut == key] for key, phrase in words.items()
    }
    parts = [
        f"{phrase} {count(len(own), 'recording')} ({listed(own, 6)})"
        for phrase, own in names.items()
        if own
    ]
    return (
        f"Other voices: {'; '.join(parts)}. {listing.name} lists all. If only the patient speaks,"
        " add `voices` to the config's `trust`."
    )
