"""Stage 2: list each original and its copies, as Kaldi tables and lazy lhotse cuts."""

import os
import shlex
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from lhotse import MonoCut
from lhotse.supervision import AlignmentItem

from earmark.augment.copies import Copy
from earmark.augment.noise import noise_files, recorded_bank
from earmark.augment.plan import NOISE_BANK, Original, Plan
from earmark.augment.transforms import EarmarkCopy
from earmark.config import Config
from earmark.corpus import manifests
from earmark.corpus.ctm import Token, read_ctm
from earmark.corpus.datadir import SCORES, read_corpus
from earmark.corpus.tables import read_table, write_speakers, write_table
from earmark.corpus.utterance import RATE, Utterance
from earmark.errors import UserError
from earmark.store.outputs import Output, stamped
from earmark.store.stamps import Freshness
from earmark.wording import count


def augment(config: Config, data: Path, alignments: Path, out: Path) -> None:
    if out.resolve() in (data.resolve(), alignments.resolve()):
        raise UserError(f"{out} is also an input. Write to a new directory.")
    settings, output = config.augment, Output(out)
    noise = noise_files(settings.noise) if settings.enabled and settings.noise else []
    inputs = stamped((data, 0), (alignments, 1)) if settings.enabled else stamped((data, 0))
    freshness = Freshness(config.settings())
    draft = output.begin(
        output.stamp(2, config.settings("augment", "seed"), freshness, inputs, noise)
    )
    if noise:
        np.save(draft / NOISE_BANK, recorded_bank(noise))

    utterances, scores = read_corpus(data), read_table(data / SCORES)
    words = read_ctm(alignments / "words.ctm") if settings.enabled else {}
    originals = {
        u.id: Original(
            os.path.relpath(u.audio, out),
            u.num_samples,
            [
                min(round(t * RATE), u.num_samples)
                for w in words.get(u.id, [])
                for t in (w.start, w.end)
            ],
        )
        for u in utterances
    }
    plan = Plan(out, settings, config.seed, originals)
    plan.write(draft)

    render = shlex.join([sys.executable, "-m", "earmark", "render", str(out.absolute())])
    speakers: dict[str, str] = {}
    tables: dict[str, dict[str, object]] = {
        name: {} for name in ("wav.scp", "text", "utt2dur", "utt2uniq", "utt2warp", "utt2score")
    }

    def cuts() -> Iterator[MonoCut]:
        for u in utterances:
            for copy in [Copy(""), *plan.copies(u.id)]:
                key = f"{u.id}-{copy.name}" if copy.name else u.id
                score = float(scores[u.id]) if u.id in scores else None
                cut = _cut(key, u, score, copy, words.get(u.id, []), originals[u.id].words)
                speakers[key] = u.speaker
                rendered = cut.recording.transforms
                tables["wav.scp"][key] = f"{render} {key} |" if rendered else u.audio
                tables["text"][key] = u.text
                tables["utt2dur"][key] = cut.duration
                tables["utt2uniq"][key] = u.id
                tables["utt2warp"][key] = copy.warp
                if u.id in scores:
                    tables[SCORES][key] = scores[u.id]
                yield cut

    manifests.write_manifest(draft / manifests.CUTS, cuts())
    write_speakers(draft, speakers)
    for name, table in tables.items():
        write_table(draft / name, table)
    shutil.copyfile(data / "spk2fold", draft / "spk2fold")
    each = len(speakers) // len(utterances) - 1
    output.commit(copies=each)
    print(f"{out}: {count(len(utterances), 'utterance')}, with {each} copies of each")


def _cut(
    key: str,
    utterance: Utterance,
    score: float | None,
    copy: Copy,
    words: list[Token],
    word_edges: list[int],
) -> MonoCut:
    num_samples = copy.num_samples(utterance.num_samples)
    recording = manifests.recording_of(key, utterance.audio, num_samples)
    if copy.noise or copy.factors:
        recording.transforms = [{"name": EarmarkCopy.__name__, "kwargs": {"copy": vars(copy)}}]
    custom = {} if score is None else {"score": score}
    supervision = manifests.supervision_of(key, utterance, num_samples, custom)
    edges = [round(edge) for edge in copy.follow(word_edges)]
    supervision.alignment = {
        "word": [
            AlignmentItem(word.label, start / RATE, (end - start) / RATE)
            for word, start, end in zip(words, edges[::2], edges[1::2], strict=True)
        ]
    }
    return MonoCut(
        id=key,
        start=0,
        duration=recording.duration,
        channel=0,
        supervisions=[supervision],
        recording=recording,
        custom={"warp": copy.warp},
    )
