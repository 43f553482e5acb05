"""How often the statistics claim what is not there, and find what is, in simulated studies.

Usage: python benchmarks/null_studies.py [--studies 1000] [--speakers 38]

No speech is made: each study is a set of tables, which go through the code of stage 5.
"""

import argparse
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.stats import pearsonr

from earmark.config import Scale
from earmark.corpus.utterance import RATE, Quality, Utterance
from earmark.evaluate.audit import ALPHA
from earmark.evaluate.background import MEASURES
from earmark.evaluate.evaluation import evaluate
from earmark.evaluate.evidence import Evidence
from earmark.evaluate.formatting import table
from earmark.evaluate.predictions import Prediction
from earmark.evaluate.probes import Folds, Measures
from earmark.evaluate.results import LENGTH, MEAN, Results, Run, Setup
from earmark.ratings.folds import stratified_folds
from earmark.ratings.table import Rating, Ratings

SCALE = Scale(low=-10, high=10)
CONFOUND_R = 0.4
_PROMPTS = [f"{a}{v}{b}" for a in "bdfgkmps" for v in "aeiou" for b in "lnrt"]


def study(number: int, speakers: int, folds: int, confound: float = 0) -> Evidence:
    """One item a speaker. Only the speech level may follow the ratings, at r = `confound`."""
    random = np.random.default_rng([number, speakers, folds])
    ratings, clinic = random.normal(size=speakers), number % 2 and not confound
    if clinic:  # many near 0, and a few severe. All read one list, and a few skip a word.
        ratings = random.exponential(size=speakers).round(1) - 1
    levels = confound * ratings + np.sqrt(1 - confound**2) * random.normal(size=speakers)
    targets = {f"s{n:03}": float(rating) for n, rating in enumerate(ratings)}
    fold_of = stratified_folds(targets, targets, folds, number)
    speech = [
        Utterance(
            *(name, name, name, name),
            num_samples=round(RATE * random.lognormal(0.7, 0.3)),
            text=" ".join(
                [p for p in _PROMPTS[:8] if random.random() > 0.02]
                if clinic
                else random.choice(_PROMPTS, 8)
            ),
            fold=fold_of[name],
            metadata={"age": f"{random.uniform(20, 80):.1f}", "site": random.choice([*"abc"])},
            quality=Quality(level_db=level, snr_db=random.normal(30, 5)),
        )
        for name, level in zip(targets, levels.tolist(), strict=True)
    ]
    features = Measures.of(speech, lambda u: random.normal(size=20))
    noise = dict(zip(targets, random.normal(size=speakers).tolist(), strict=True))
    systems = {
        "noise": noise,
        "faint noise": {name: score / 20 for name, score in noise.items()},
        "ridge on noise": Folds(speech, targets, SCALE, number).held_out(features),
    }
    return Evidence(
        speech=speech,
        ratings=Ratings([Rating(n, "utterance", SCALE.name, "1", v) for n, v in targets.items()]),
        predictions=[
            Prediction(name, "utterance", SCALE.name, system, fold_of[name], score, False)
            for system, scores in systems.items()
            for name, score in scores.items()
        ],
        systems=dict.fromkeys(systems, Setup(unit="speaker")),
        scales=(SCALE,),
        run=Run(recipe="null", command="", versions={}, commit=None),
        backgrounds={name: random.normal(size=MEASURES).tolist() for name in targets},
        resamples=400,
    )


def claims(results: Results) -> dict[str, bool]:
    """Whether each of the results' claims was made, for each system."""
    assert results.audit
    made = {"an audit has a finding": bool(results.audit.findings)}
    for name in results.names:
        gaps = {other: results.differences[name][other]["speaker"] for other in (LENGTH, MEAN)}
        made |= {
            f"{name}: r is above 0": results.systems[name]["speaker"]["pearson"].above_zero,
            f"{name}: beats length in r": gaps[LENGTH]["pearson"].above_zero,
            f"{name}: beats length in ρ": gaps[LENGTH]["spearman"].above_zero,
            f"{name}: beats length in RMSE": gaps[LENGTH]["rmse"].below_zero,
            f"{name}: beats length in MAE": gaps[LENGTH]["mae"].below_zero,
            f"{name}: beats the mean in RMSE": gaps[MEAN]["rmse"].below_zero,
        }
    return made


def finds(evidence: Evidence) -> dict[str, bool]:
    """The audit beside Pearson's test of the confound, with and without as many probes."""
    audit = _results(replace(evidence, resamples=0, systems={"noise": Setup(unit="speaker")})).audit
    assert audit
    ratings = [row.value for row in evidence.ratings.rows]
    p = pearsonr([u.quality.level_db for u in evidence.speech], ratings).pvalue
    return {
        "true confound: the audit finds it": audit.probes["level"].predicts,
        "true confound: a direct test does, corrected": p * len(audit.probes) < ALPHA,
        "true confound: a direct test does, uncorrected": p < ALPHA,
    }


def rates(studies: int, speakers: int, folds: int) -> dict[str, float]:
    counts: Counter[str] = Counter()
    for number in range(studies):
        found = claims(_results(study(number, speakers, folds)))
        found |= finds(study(number, speakers, folds, CONFOUND_R))
        counts.update({claim: int(made) for claim, made in found.items()})
    return {claim: number / studies for claim, number in counts.items()}


def _results(evidence: Evidence) -> Results:
    return evaluate(evidence).results[SCALE.name]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--speakers", type=int, default=38)
    options = parser.parse_args()
    with ProcessPoolExecutor(2) as pool:
        under = partial(rates, options.studies, options.speakers)
        one_out, five = pool.map(under, (options.speakers, 5))
    rows = ([claim, f"{one_out[claim]:.1%}", f"{five[claim]:.1%}"] for claim in five)
    print(table([f"in {options.studies:,} studies", "leave one out", "five folds"], rows))


if __name__ == "__main__":
    main()
