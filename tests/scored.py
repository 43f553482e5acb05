"""Models and scores that are made by hand, for what is shown of them."""

from earmark.config import Scale
from earmark.predict.intervals import Intervals, Margin, Spread
from earmark.predict.manifest import ScaleModel
from earmark.predict.results import RecordingScore, Scores
from earmark.predict.speakers import speaker_score
from earmark.predict.takes import grouped
from earmark.predict.visits import changes

SCALE = Scale(labels=["normal", "borderline", "mild", "moderate", "severe"])


def scale_model(within=0.2, between=1.0, measured=True, **fields):
    margins = [
        Margin(items=items, half_width=1, coverage=0.9, worst_third_coverage=0.9)
        for items in (1, 12)
    ]
    spread = Spread(within_speakers=within, between_speakers=between) if measured else None
    intervals = Intervals(speakers=40, recording=margins[0], by_items=margins, spread=spread)
    usual = {"scale": SCALE, "system": "gop", "calibrated": True, "beats_mean": True}
    usual |= {"rooms": {"office": 0.1}}
    return ScaleModel(**usual | fields, intervals=intervals, not_beaten=(), arrays={})


def recording(score, speaker="Ada", visit="", flags=(), **fields):
    id = f"{speaker} {visit} {score}"
    return RecordingScore(id, score, 0, 4, speaker, visit, flags, "score", (), **fields)


def scores_of(recordings, **fields):
    model, sittings = scale_model(), grouped(recordings, lambda r: (r.speaker, r.visit))
    speakers = [speaker_score(model, own, False, None) for own in sittings]
    fields |= {"changes": list(changes([model], recordings))}
    about = "gop", SCALE, {"score": "gop"}, [SCALE], False
    return Scores(*about, recordings, speakers, [], [], **fields)
