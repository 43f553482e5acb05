from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import RATE, read_rows

from earmark.align.cutting.cutter import open_whisper
from earmark.config import Config
from earmark.corpus.pcm import read_pcm
from earmark.errors import UserError
from earmark.simulate.corpus import simulate


@pytest.fixture(scope="session")
def whisper():
    try:
        model = open_whisper(Config(), "openai/whisper-tiny")
    except UserError as error:
        pytest.skip(str(error))
    return lambda: model


@pytest.fixture(scope="session")
def cast(tmp_path_factory):
    """Simulated children with four sentences each, and a man who has the same ones."""
    sheet = simulate("hypernasality", tmp_path_factory.mktemp("cast"), speakers=6, items=4)
    rows = read_rows(sheet)
    prompts = list(dict.fromkeys(row["text"] for row in rows))
    speakers = list(dict.fromkeys(row["speaker"] for row in rows))

    @cache
    def said(speaker, number):
        name = speakers[0] if speaker == "man" else speakers[speaker]
        (row,) = (r for r in rows if (r["speaker"], r["text"]) == (name, prompts[number]))
        pcm = read_pcm(sheet.parent / row["audio"]).astype(float)
        loud = np.flatnonzero(abs(pcm) > abs(pcm).max() / 15)
        pcm = pcm[max(loud[0] - 800, 0) : loud[-1] + 800]
        if speaker == "man":  # slower by a third, which lowers the pitch and the formants
            pcm = np.interp(np.arange(0, len(pcm), 0.7), np.arange(len(pcm)), pcm)
        return pcm * 2000 / pcm.std()

    def sitting(*turns, pause=0.7):
        """The samples, and each turn's times. A turn is samples, or a speaker and a prompt."""
        bits, times = [gap := np.zeros(round(pause * RATE))], []
        for turn in turns:
            at, speech = sum(map(len, bits)), said(*turn) if isinstance(turn, tuple) else turn
            times.append((at / RATE, (at + len(speech)) / RATE))
            bits += [speech, gap]
        whole = np.concatenate(bits)
        noise = np.random.default_rng(len(whole)).normal(0, 8, len(whole))
        return (whole + noise).clip(-32767, 32767).astype(np.int16), times

    return SimpleNamespace(
        prompts=prompts, rows=rows, speakers=speakers, said=said, sitting=sitting
    )
