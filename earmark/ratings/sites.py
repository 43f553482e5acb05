"""Folds that each leave a whole site out."""

from collections import Counter
from collections.abc import Sequence

from earmark.corpus.entries import MISSING
from earmark.corpus.utterance import Utterance
from earmark.errors import UserError
from earmark.wording import listed

SITE_FOLDS = "site_folds"  # stage 0's table, for a run whose own folds are of speakers
FEWEST_SITES = 3  # for such a run to leave sites out too; one site alone trains a poor model
MOST_FOLDS = 8  # in such a run, further sites are left out together with others


def site_of(utterance: Utterance) -> str:
    site = utterance.metadata.get("site", "").casefold()
    return "" if site in MISSING else site


def site_folds(speech: Sequence[Utterance], most: int | None = None) -> dict[str, int]:
    """Each speaker's fold, from 1 for the largest site."""
    sites: dict[str, str] = {}
    for u in filter(site_of, speech):
        if (other := sites.setdefault(u.speaker, site_of(u))) != site_of(u):
            raise UserError(
                f"{u.speaker_name} is at two sites, {other} and {site_of(u)}, so neither can be"
                " left out alone. Give each speaker one site, or use speaker folds."
            )
    if not sites:
        raise UserError("has no site column, which --folds site needs. Add one, or give a number.")
    if homeless := dict.fromkeys(u.speaker_name for u in speech if u.speaker not in sites):
        raise UserError(f"has no site for {listed(homeless, 6)}. Fill it in, or use speaker folds.")
    sizes = Counter(sites.values())
    ranked = sorted(sizes, key=lambda site: (-sizes[site], site))
    if len(ranked) < 2:
        raise UserError(
            f"has one site, {ranked[0]}, so nobody is left to train on. Give --folds a number."
        )
    return {
        speaker: ranked.index(site) % (most or len(ranked)) + 1 for speaker, site in sites.items()
    }
