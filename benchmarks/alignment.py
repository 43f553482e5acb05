"""How far stage 1's word boundaries lie from pocketsphinx's, on English speech.

Usage: python benchmarks/alignment.py DIR, after stage 1 has run in DIR and `pip install
pocketsphinx`. Neither aligner is the truth; this shows how well two independent ones agree.
"""

import re
import sys
from pathlib import Path

import numpy as np
from pocketsphinx import Decoder

from earmark.corpus.ctm import read_ctm
from earmark.corpus.datadir import read_corpus
from earmark.corpus.pcm import read_pcm

UTTERANCES = 250


def main(folder: Path) -> None:
    corpus, ours = read_corpus(folder / "data/clean"), read_ctm(folder / "exp/ali/words.ctm")
    decoder, gaps, compared = Decoder(lm=None, bestpath=False, loglevel="FATAL"), [], 0
    sample = corpus[:: max(len(corpus) // UTTERANCES, 1)]
    for utterance in sample:
        words = ours[utterance.id]
        if not all(decoder.lookup_word(w.label) and w.label != "<unk>" for w in words):
            continue
        decoder.set_align_text(" ".join(word.label for word in words))
        decoder.start_utt()
        decoder.process_raw(read_pcm(utterance.audio).tobytes(), full_utt=True)
        decoder.end_utt()
        theirs = [each for each in decoder.seg() or [] if not re.match(r"[<(\[]", each.word)]
        if len(theirs) == len(words):
            compared += 1
            for word, other in zip(words, theirs, strict=True):
                gaps += [
                    word.start - other.start_frame / 100,
                    word.end - (other.end_frame + 1) / 100,
                ]
    distances = np.abs(gaps).round(3)
    print(
        f"{len(gaps):,} boundaries, in the {compared} of {len(sample)} utterances that both aligned"
    )
    print(f"median gap {1000 * np.median(distances):.0f} ms; bias {1000 * np.median(gaps):+.0f} ms")
    print(
        ", ".join(f"{(distances <= ms / 1000).mean():.0%} within {ms} ms" for ms in (30, 50, 100))
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
