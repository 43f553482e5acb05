"""Write a simulated corpus: WAVs, their true boundaries, and the sheet."""

import csv
import io
from itertools import groupby
from pathlib import Path

import numpy as np
from scipy.io import wavfile

from earmark.errors import UserError
from earmark.jobs.seeds import derive_seed
from earmark.simulate import hypernasality, intelligibility
from earmark.simulate.folder import SHEET, claim, finish
from earmark.simulate.script import FRAME_MS, Segment, Word, schedule
from earmark.simulate.synthesiser import SAMPLE_RATE, record
from earmark.store import atomic

_KINDS = {"hypernasality": hypernasality, "intelligibility": intelligibility}
_WORDS, _PHONES, _SEVERITIES = "truth/words.ctm", "truth/phones.ctm", "truth/spk2severity"
CHANGES = "truth/changes.tsv"


def simulate(
    kind: str, out: Path, *, speakers: int | None = None, items: int | None = None, seed: int = 0
) -> Path:
    """Write the corpus into `out`, and return the path of its sheet."""
    if kind not in _KINDS:
        raise UserError(f'There is no simulated corpus "{kind}". Use {" or ".join(_KINDS)}.')
    design, out = _KINDS[kind], Path(out)
    speakers = design.SPEAKERS if speakers is None else speakers
    items = design.ITEMS if items is None else items
    for option, value in (("--speakers", speakers), ("--items", items)):
        if value < 1:
            raise UserError(f"{option} is {value}. Use 1 or more.")

    cast = {
        f"s{number:03d}": speaker
        for number, speaker in enumerate(design.make_speakers(speakers, items, seed), 1)
    }
    takes = {
        f"{name}-{number:02d}": (name, item)
        for name, speaker in cast.items()
        for number, item in enumerate(speaker.items, 1)
    }
    files = [_WORDS, _PHONES, _SEVERITIES, *(f"wav/{utt}.wav" for utt in takes)]
    changes = [
        f"{utt}\t{number}\t{each.phone}\t{each.said or '-'}\t{each.distortion:.3f}\n"
        for utt, (_, item) in takes.items()
        for number, each in enumerate(item.changes, 1)
    ]
    files += [CHANGES] * bool(changes)
    claim(out, files)
    if changes:
        atomic.write_text(
            out / CHANGES, "".join(["utt\tnumber\tphone\tsaid\tdistortion\n", *changes])
        )

    rows, word_lines, phone_lines = [], [], []
    for utt, (name, item) in takes.items():
        voice = cast[name].voice
        rng = np.random.default_rng(derive_seed(seed, kind, utt))
        segments = schedule(item.words, voice, rng)
        with atomic.replacing(out / f"wav/{utt}.wav") as draft:
            wavfile.write(draft, SAMPLE_RATE, record(segments, voice, rng))
        word_lines += _word_lines(utt, segments, item.words)
        phone_lines += [_ctm_line(utt, s.start, s.end, s.phone) for s in segments]
        group = "control" if cast[name].control else "patient"
        rows.append(
            {"audio": f"wav/{utt}.wav", "speaker": name, "text": item.cells["text"]}
            | {"group": group, "age": str(voice.age), "sex": voice.sex}
            | item.cells
            | {"simulated": "yes"}
        )

    severities = [f"{name} {speaker.severity:.3f}\n" for name, speaker in cast.items()]
    for file, lines in ((_WORDS, word_lines), (_PHONES, phone_lines), (_SEVERITIES, severities)):
        atomic.write_text(out / file, "".join(lines))
    sheet = io.StringIO()
    writer = csv.DictWriter(sheet, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    finish(out, files, sheet.getvalue())
    return out / SHEET


def _word_lines(utt: str, segments: list[Segment], words: list[Word]) -> list[str]:
    lines = []
    for index, group in groupby(segments, lambda segment: segment.word):
        if index is not None:
            phones = list(group)
            lines.append(_ctm_line(utt, phones[0].start, phones[-1].end, words[index].text))
    return lines


def _ctm_line(utt: str, start: int, end: int, token: str) -> str:
    return f"{utt} 1 {start * FRAME_MS / 1000:.3f} {(end - start) * FRAME_MS / 1000:.3f} {token}\n"
