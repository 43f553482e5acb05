import json

import numpy as np
from helpers import RATE, quick_config, recipe, write_wav

STUDIES = """
augment: {snrs_db: [10], speeds: [0.9], warps: []}
studies:
  speaker_counts: [3, 50]
  speaker_count_systems: [blstm_attention]
  copies_systems: [blstm_attention]
  test_noise: noise
"""


def test_the_studies_refit_with_fewer_speakers_and_without_copies(tmp_path, tiny_sheet):
    write_wav(tmp_path / "noise/hiss.wav", np.random.default_rng(0).normal(0, 0.1, RATE))
    options = ["--corpus", tiny_sheet, "--config", quick_config(tmp_path, STUDIES)]
    recipe("hypernasality", "--dir", tmp_path, *options, "--stop-stage", 5)
    results = json.loads((tmp_path / "exp/results.json").read_text())

    def error(figures):
        return figures["utterance"]["rmse"]["value"]

    main = error(results["systems"]["blstm_attention"])
    fewer, whole = map(error, results["speaker_counts"]["blstm_attention"].values())
    clean, noisy = (results["copies"]["blstm_attention"][kind] for kind in ("clean", "noisy"))
    assert main == whole == error(clean["with"])
    assert len({main, fewer, *map(error, (clean["without"], noisy["with"], noisy["without"]))}) == 5
    assert "recorded noise at 10 dB" in (tmp_path / "exp/RESULTS.md").read_text()
