"""A page for each patient, to be read in a minute, printed and filed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from earmark import __version__
from earmark.config import Scale
from earmark.features.acoustic import MEASURES, TASKS
from earmark.predict.figures import Figures, describe_details, detail_scale, in_words, is_weak
from earmark.predict.model import Model
from earmark.predict.reference import Band
from earmark.predict.results import FLAGS, RecordingScore, Scores, SpeakerScore
from earmark.predict.takes import grouped
from earmark.predict.visits import in_order
from earmark.report.naming import file_names
from earmark.store.atomic import write_text
from earmark.wording import count, listed

_STANDINGS = ("clearly worse", "perhaps worse", "no worse")
_MOST_PROMPTS, _MOST_SOUNDS, _MOST_PLACES = 8, 8, 6


def write_pages(model: Model, scores: Scores, path: Path) -> str:
    """`path` for one patient. Of several, each has a file named after it. Says what was written."""
    files = {each.audio: Path(each.audio).stem for each in scores.recordings}
    names = file_names({s.speaker: files.get(s.speaker, s.speaker) for s in scores.speakers})
    if not names:
        return f"{path} was not written, since nobody was scored."
    paths = {key: path.with_stem(f"{path.stem}-{name}") for key, name in names.items()}
    if len(paths) == 1:
        paths = dict.fromkeys(names, path)
    loader = PackageLoader("earmark.report")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.globals |= {"count": count, "listed": listed, "in_words": in_words}
    template = environment.get_template("patient.html.jinja")
    for speaker, place in paths.items():
        text = template.render(
            page=Page(model, _only(speaker, scores)), today=date.today(), version=__version__
        )
        write_text(place, text.encode(errors="replace").decode())
    if path in paths.values():
        return f"Wrote {path}."
    places = listed(map(str, paths.values()), 3)
    return f"Wrote a page for each patient, so that none shows another's data: {places}."


def _only(speaker: str, scores: Scores) -> Scores:
    """A page is given nothing of anyone else. Errors and notes may name any file."""
    own: dict[str, Any] = {
        name: [each for each in getattr(scores, name) if each.speaker == speaker]
        for name in ("recordings", "speakers", "changes", "asides")
    }
    return replace(scores, errors=[], notes=[], **own)


@dataclass(frozen=True)
class Row:
    """One scale, at each visit."""

    scale: Scale
    visits: list[SpeakerScore]
    controls: Band | None

    @property
    def now(self) -> SpeakerScore:
        return self.visits[-1]

    def at(self, value: float) -> float:
        """Per cent of the way along the axis."""
        low, high = self.scale.range
        if self.now.low is None:  # the model has units of its own
            low, high = (f(each.score for each in self.visits) for f in (min, max))
        return round(100 * min(max((value - low) / (high - low or 1), 0), 1), 2)

    @property
    def standing(self) -> str:
        """Clearly worse only if the whole likely range is, so that no disorder is invented."""
        now, controls = self.now, self.controls
        if not controls or now.low is None or now.high is None or "unfamiliar" in now.flags:
            return ""
        if self.scale.higher_is_better:
            is_worse, is_sure = now.score < controls.low, now.high < controls.low
        else:
            is_worse, is_sure = now.score > controls.high, now.low > controls.high
        return _STANDINGS[0 if is_sure else 1 if is_worse else 2]


class Page:
    """What the template shows. Words, sounds and measures are those of the latest visit."""

    def __init__(self, model: Model, scores: Scores) -> None:
        self.model, self.scores, self.figures = model, scores, Figures(scores)
        self.is_weak = partial(is_weak, scores)
        self.visits = in_order(each.visit for each in scores.speakers)
        by_key = {(each.scale, each.visit): each for each in scores.speakers}
        self.rows = [
            Row(s, [by_key[s.name, visit] for visit in self.visits], scores.controls.get(s.name))
            for s in scores.scales
        ]
        self.now = self.rows[0].now
        self.title = Path(self.now.speaker).name if self._is_named_by_file else self.now.speaker
        self.cautions = list(model.manifest.cautions())
        self.kinds = list(describe_details(scores, phone="sound"))
        latest = [each for each in scores.changes if each.after == self.now.visit]
        self.comparisons = grouped(latest, lambda each: each.before)

    def standings(self) -> list[tuple[str, str]]:
        """How the speaker compares with the controls, and on which scales: the worst first."""
        groups = grouped((row for row in self.rows if row.standing), lambda row: row.standing)
        groups.sort(key=lambda own: _STANDINGS.index(own[0].standing))
        return [(own[0].standing, listed(row.scale.name for row in own)) for own in groups]

    @property
    def _is_named_by_file(self) -> bool:
        return self.now.speaker == self.scores.recordings[0].audio

    @property
    def said(self) -> list[RecordingScore]:
        """The recordings whose words' scores mean something."""
        return [
            each
            for each in self.scores.recordings
            if each.visit == self.now.visit
            and any(word.score is not None for word in each.word_details)
            and not {"repeated", "other-words"} & set(each.flags)
        ]

    def weak_prompts(self) -> tuple[list[RecordingScore], int]:
        """Those with the most weak words, in the order said, and how many more have any."""
        weak = {r.id: sum(self.is_weak(r, w) for w in r.word_details) for r in self.said}
        having = [each for each in self.said if weak[each.id]]
        worst = sorted(having, key=lambda each: -weak[each.id])[:_MOST_PROMPTS]
        return [each for each in having if each in worst], len(having) - len(worst)

    def weak_sounds(self) -> list[tuple[str, int, int, str]]:
        """The phones that were weak most often: how often, out of how many, and in what words."""
        said = [(p, w, r) for r in self.said for w in r.word_details for p in w.phones]
        sounds = []
        for own in grouped(said, lambda each: each[0].phone):
            if weak := [word.word for phone, word, r in own if self.is_weak(r, phone)]:
                words = listed(dict.fromkeys(weak), 4)
                sounds.append((own[0][0].phone, len(weak), len(own), words))
        return sorted(sounds, key=lambda each: -(each[1] ** 2) / each[2])[:_MOST_SOUNDS]

    def phone_figure(self, score: float) -> str:
        scale = detail_scale(self.scores.scale, "phone", self.scores.detail_kinds)
        return f"{score:z.{int(scale.high - scale.low < 30 or self.now.low is None)}f}"

    @property
    def tasks(self) -> dict[str, str]:
        return {task: title for task, title in TASKS.items() if task in self.now.measures}

    def measures(self) -> Iterator[tuple[Any, list[tuple[float | None, Band | None]]]]:
        """Each measure that was had, with its value and the controls' range for each task."""
        ranges = self.model.manifest.reference.measures
        for each in MEASURES:
            cells = [
                (self.now.measures[task].get(each.key), ranges.get(task, {}).get(each.key))
                for task in self.tasks
            ]
            if any(value is not None for value, _ in cells):
                yield each, cells

    def asides(self) -> Iterator[tuple[str, str, str]]:
        """The visit, what happened, and where: for all that was cut out, missed or flagged."""
        found = [(a.visit, a.what, a.audio, a.start, a.end) for a in self.scores.asides]
        found += [
            (r.visit, f"Flagged: {FLAGS[flag].partition(';')[0]}.", r.audio, r.start, r.end)
            for r in self.scores.recordings
            for flag in r.flags
            # An aside gives the cause of the one, and a wrong prompt that of the other.
            if flag != "unfamiliar" and not (flag == "fallback" and "other-words" in r.flags)
        ]
        order = in_order(each[0] for each in found)
        found = sorted(dict.fromkeys(found), key=lambda each: order.index(each[0]))
        for own in grouped(found, lambda each: each[:2]):
            places = []
            for same in grouped(own, lambda each: each[2]):
                times = [f"{a:.1f}–{b:.1f} s" for *_, a, b in same if a is not None]
                places.append(f"{Path(same[0][2]).name} {listed(times, _MOST_PLACES)}".strip())
            yield *own[0][:2], listed(places, _MOST_PLACES)
