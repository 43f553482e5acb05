"""From a speaker's recordings to their score, and whether more recordings would change it."""

from collections import defaultdict
from collections.abc import Callable
from math import sqrt
from statistics import fmean, stdev

from earmark.config import Scale
from earmark.predict.manifest import ScaleModel
from earmark.predict.results import FLAGS, RecordingScore, SoundScore, SpeakerScore

SETTLED = 0.05  # of the scale: a change that does not matter
_SETTLED_AMONG_SPEAKERS = 1 / 3  # of the deviation between speakers' scores, if that is less
_FEWEST_ITEMS, _FEWEST_ITEMS_UNAIDED = 3, 5
_Z = 1.645  # a normal error is smaller nine times in ten


def speaker_score(
    model: ScaleModel, recordings: list[RecordingScore], failed: bool, together: float | None
) -> SpeakerScore:
    """The mean of their distinct recordings, unless the system heard those `together`."""
    counted, first = [r for r in recordings if "repeated" not in r.flags], recordings[0]
    score = fmean(r.score for r in counted) if together is None else model.adapted(together)
    flags = {flag for each in recordings for flag in each.flags} | {"incomplete" * failed}
    bounds = model.bounds(score, model.intervals.margin(len(counted)))
    if 2 * sum("unfamiliar" in each.flags for each in counted) < len(counted):
        flags.discard("unfamiliar")
    elif model.calibrated:
        bounds = model.scale.range
    return SpeakerScore(
        f"{first.speaker} ({first.visit})" if first.visit else first.speaker,
        score,
        *bounds,
        speaker=first.speaker,
        visit=first.visit,
        flags=tuple(flag for flag in FLAGS if flag in flags),
        scale=model.scale.name,
        items=len(counted),
        enough_items=has_enough(model, counted),
    )


def by_sound(
    recordings: list[RecordingScore], scale: Scale, name_of: Callable[[str], str | None]
) -> tuple[SoundScore, ...]:
    """The mean score of the phones that have each name, the worst first."""
    found = defaultdict(list)
    for each in (r for r in recordings if not {"repeated", "other-words"} & set(r.flags)):
        for phone in (phone for word in each.word_details for phone in word.phones):
            if phone.score is not None and (name := name_of(phone.phone)):
                found[name].append(phone.score)
    sounds = (SoundScore(name, fmean(scores), len(scores)) for name, scores in found.items())
    return tuple(sorted(sounds, key=lambda each: each.score, reverse=not scale.higher_is_better))


def has_enough(model: ScaleModel, recordings: list[RecordingScore]) -> bool | None:
    """Whether, nine times in ten, any number of further items would leave the score as it is."""
    intervals, scale = model.intervals, model.scale
    if not model.calibrated or intervals.narrowest_from is None:
        return None
    scores = [each.score for each in recordings if not each.flags]
    limit, usual = SETTLED * (scale.high - scale.low), 0.0
    if spread := intervals.spread:
        # A weak model gives all speakers much the same score, and must not settle sooner for it.
        limit = min(limit, _SETTLED_AMONG_SPEAKERS * spread.between_speakers)
        fewest, usual = max(_FEWEST_ITEMS, intervals.narrowest_from), spread.within_speakers
    else:
        fewest = max(_FEWEST_ITEMS_UNAIDED, intervals.by_items[-1].items)
    # Format 1 has no paired test against the mean, so any yardstick that matched it must do.
    has_learnt = not model.not_beaten if model.beats_mean is None else model.beats_mean
    if not has_learnt or len(scores) < fewest:
        return False

    from scipy.special import stdtrit

    error = max(stdtrit(len(scores) - 1, 0.95) * stdev(scores), _Z * usual) / sqrt(len(scores))
    pull_of_flagged = abs(fmean(each.score for each in recordings) - fmean(scores))
    return bool(error + pull_of_flagged < limit)
