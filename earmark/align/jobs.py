"""Stage 1's jobs: training the HMMs, and aligning a shard with them."""

import json
from itertools import groupby, tee
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file

from earmark.align.dips import stretches_between_dips
from earmark.align.hmm import Aligned, Hmms
from earmark.align.training import FrontEnd, Heard, train_hmms, training_sample
from earmark.config import Config
from earmark.corpus.ctm import Token, read_ctm
from earmark.corpus.datadir import read_corpus
from earmark.corpus.pcm import read_pcm
from earmark.corpus.utterance import Utterance
from earmark.jobs.progress import Progress
from earmark.jobs.shards import shard
from earmark.phonetics.phones import SILENCE
from earmark.store.atomic import write_text
from earmark.store.outputs import Output

MODEL = "hmms.safetensors"
UNKNOWN = "<unk>"
_DIMS = 26  # second-order deltas span 90 ms, and blur the boundaries


def train(config: Config, data: Path, out: Path) -> None:
    front_end = FrontEnd(config, dims=_DIMS)
    sample = training_sample(read_corpus(data), config.hmm, config.seed)
    if heard := [each for u in sample if (each := front_end(read_pcm(u.audio), u.text)).words]:
        hmms = train_hmms(heard, config.hmm, Progress("HMMs"))
        save_file(hmms.to_arrays(), Output(out).draft / MODEL)


def align_shard(config: Config, job: int, jobs: int, data: Path, out: Path) -> None:
    draft, front_end, progress = Output(out).draft, FrontEnd(config, dims=_DIMS), Progress("align")
    given = read_ctm(draft / ".given_words.ctm")
    utterances = [u for u in read_corpus(data) if u.id not in given]
    utterances = shard(utterances, [u.duration for u in utterances], job, jobs)

    heard, ahead = tee(front_end(read_pcm(u.audio), u.text) for u in utterances)
    paths: Any = (None for _ in ahead)
    if (draft / MODEL).exists():
        hmms = Hmms.from_arrays(load_file(draft / MODEL))
        paths = hmms.align((hmms.graph(each.pronunciations), each.frames) for each in ahead)
    results = {}
    for utterance, each, path in zip(utterances, heard, paths, strict=True):
        results[utterance.id] = _result(front_end, utterance, each, path)
        progress(len(results) / len(utterances))
    write_text(draft / f".shard.{job}", json.dumps(results))


def _result(
    front_end: FrontEnd, utterance: Utterance, heard: Heard, path: Aligned | None
) -> dict[str, Any]:
    starts, ends = (heard.kept / 100).tolist(), ((heard.kept + 1) / 100).tolist()  # as in Kaldi

    def token(start: int, end: int, label: str) -> Token:
        return Token(starts[start], ends[end - 1], label)

    result: dict[str, Any] = {
        "dips": [token(start, end, UNKNOWN) for start, end in stretches_between_dips(heard)],
        "unknown": front_end.lexicon.unknown(heard.words),
        "words": [],
    }
    if path is None or not heard.words:
        return result

    segments = [each for each in path.segments() if each.word is not None]  # a number may pause
    for word, group in groupby(segments, key=lambda segment: segment.word):
        if word is not None:
            own = list(group)
            result["words"].append(token(own[0].start, own[-1].end, heard.words[word]))
    spoken = [token(s.start, s.end, s.phone) for s in segments]
    result["phones"] = _with_silences(spoken, utterance.duration)
    shortfall = path.scores.max(axis=1) - path.scores[np.arange(len(path.nodes)), path.pdfs]
    result["misfit"] = float(shortfall[heard.is_speech].mean())
    return result


def _with_silences(phones: list[Token], duration: float) -> list[Token]:
    gaps = zip([0.0, *(p.end for p in phones)], [*(p.start for p in phones), duration], strict=True)
    return sorted(
        phones + [Token(start, end, SILENCE) for start, end in gaps if end - start > 1e-3]
    )
