"""Stage 1: word and phone boundaries for every utterance.

These HMMs hear every speaker, so they serve only word-speed copies and plots, never a prediction.
"""

import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from earmark.align.given import read_given
from earmark.config import Config
from earmark.corpus.ctm import Token, read_ctm, write_ctm
from earmark.corpus.datadir import read_corpus
from earmark.corpus.tables import write_table
from earmark.store import provenance
from earmark.store.atomic import write_text
from earmark.store.outputs import Output, stamped
from earmark.store.stamps import STAMP, Freshness
from earmark.wording import count

_SETTINGS = ("align", "hmm", "language", "lexicon", "seed", "front_end")
_OUTLIER_DEVIATIONS = 4
_LEEWAY = 3.0  # log likelihood a frame; a wrong prompt costs more, even in the cleanest corpus


def begin(config: Config, jobs: int, data: Path, out: Path) -> None:
    """Take in the user's own alignments, and print how many jobs the rest needs."""
    output, utterances = Output(out), read_corpus(data)
    sources = [config.lexicon, config.align.words, config.align.phones]
    freshness = Freshness(config.settings())
    inputs = stamped((data, 0))
    stamp = output.stamp(1, config.settings(*_SETTINGS), freshness, inputs, sources)
    if inputs and (data / "wav").is_dir():
        stamp.name_work(
            provenance.code("align", "features", "phonetics", "corpus"),
            freshness.require(data / STAMP, 0).contents("wav"),
            [(u.id, u.name, u.speaker_name, u.text, u.recording, u.offset) for u in utterances],
        )
    if output.reuse(stamp):
        print(0)
        return
    draft = output.begin(stamp)
    remarks: list[str] = []
    words, phones = read_given(config.align, utterances, remarks)
    for remark in remarks:
        print(remark, file=sys.stderr)
    write_ctm(draft / ".given_words.ctm", words)
    write_ctm(draft / ".given_phones.ctm", phones)
    print(min(jobs, len(utterances) - len(words)))


def merge(jobs: int, out: Path) -> None:
    output = Output(out)
    if not output.draft.exists():
        print(f"{out}: unchanged, since its speech, prompts and settings are")
        return
    words = read_ctm(output.draft / ".given_words.ctm")
    phones = read_ctm(output.draft / ".given_phones.ctm")
    methods = dict.fromkeys(words, "given")
    results: dict[str, Any] = {}
    for job in range(1, jobs + 1):
        results |= json.loads((output.draft / f".shard.{job}").read_bytes())

    # Any speech can be forced onto any prompt, so a very poor fit is the only sign of a wrong one.
    misfits = np.array([each["misfit"] for each in results.values() if each["words"]] or [0])
    middle = np.median(misfits)
    worst = middle + max(_OUTLIER_DEVIATIONS * 1.4826 * np.median(abs(misfits - middle)), _LEEWAY)
    unknown: Counter[str] = Counter()
    for id, result in sorted(results.items()):
        believed = result["words"] and result["misfit"] <= worst
        methods[id] = "hmm" if believed else "dips"
        words[id] = [Token(*token) for token in result["words" if believed else "dips"]]
        phones[id] = [Token(*token) for token in result["phones"]] if believed else []
        unknown.update(result["unknown"])

    write_ctm(output.draft / "words.ctm", words)
    write_ctm(output.draft / "phones.ctm", phones)
    write_table(output.draft / "utt2method", methods)
    lines = (f"{word} {number}\n" for word, number in unknown.most_common())
    write_text(output.draft / "unknown_words.txt", "".join(lines))
    tally = Counter(methods.values())
    output.commit(given=tally["given"], fallbacks=tally["dips"], unknown_words=len(unknown))
    print(
        f"{out}: {tally['hmm']:,} aligned, {tally['given']:,} given,"
        f" {count(tally['dips'], 'fallback')} to energy dips; {count(len(unknown), 'unknown word')}"
    )
