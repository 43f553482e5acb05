"""Cells that describe a speaker or a visit. Merged cells leave them on the first row alone."""

from collections import Counter
from collections.abc import Sequence

from earmark.corpus.entries import MISSING, Entry
from earmark.corpus.rows import words_in
from earmark.corpus.utterance import Sitting, names_controls
from earmark.errors import Problems

# English, French, German, Dutch, Spanish, Portuguese, Italian, Nordic, Slavic and Asian words.
_CONTROL_WORDS = frozenset(
    words_in(
        """control controls ctrl ctrls ctl ctr cntrl con hc hcs nc healthy typical td normal normals
        normophonic normative témoin témoins contrôle contrôles sain sains saine saines kontrolle
        kontrollen kontrollgruppe kg gesund gesunde controlegroep gezond gezonde sano sanos sana
        sanas testigo controlo saudável saudáveis controllo controlli sani kontroll kontrol
        kontrolli kontrollgrupp frisk verrokki terve kontrola kontrolna kontrolní zdrowy zdravý
        sağlıklı контроль контрольная здоровый здоровые норма 对照 对照组 對照 對照組 健康 正常 対照
        対照群 健常 健常者 대조군 정상"""
    )
)
_BESIDE_CONTROL = frozenset(
    words_in(
        """group groupe gruppe grupo gruppo grupa группа de di speaker subject participant sujet
        speakers subjects participants sujets locuteur volunteer adult child children voice speech
        young old older elderly age matched male female typically developing development vocally"""
    )
)


def is_control(group: str, controls: Sequence[str] = ()) -> bool:
    """`controls` takes the place of the usual words."""
    if controls:
        return names_controls(group) or group.casefold() in map(str.casefold, controls)
    words = {word for word in words_in(group) if not word.isdigit()}
    usual = words & _CONTROL_WORDS or {"typically", "developing"} <= words
    return bool(usual) and words <= _CONTROL_WORDS | _BESIDE_CONTROL


def read_groups(entries: list[Entry], controls: Sequence[str], problems: Problems) -> list[str]:
    """Each entry's group: the first given for its visit, or else for its speaker."""
    of_sitting: dict[Sitting, Entry] = {}
    of_speaker: dict[str, Entry] = {}
    for entry in entries:
        if (group := entry.row.get("group")).casefold() in MISSING:
            continue
        of_speaker.setdefault(entry.speaker, entry)
        first = of_sitting.setdefault(entry.sitting, entry).row
        other = first.get("group")
        if group != other and is_control(group, controls) != is_control(other, controls):
            problems.add(
                entry.row.place_of("group"),
                f"{entry.speaker} is in the group {group} here, and in {other} at"
                f" {first.place_of('group')}. Correct the group or the speaker.",
            )
    givers = (of_sitting.get(entry.sitting) or of_speaker.get(entry.speaker) for entry in entries)
    return [giver.row.get("group") if giver else "" for giver in givers]


def stored_group(group: str, controls: Sequence[str]) -> str:
    """Later stages know a control by that word alone."""
    return "control" if is_control(group, controls) and not names_controls(group) else group


def read_metadata(entries: list[Entry]) -> list[dict[str, str]]:
    """Each entry's other columns. One that is on most sittings' first rows alone fills the rest."""
    first: dict[Sitting, dict[str, str]] = {}
    own, on_later_rows = [entry.metadata for entry in entries], set[str]()
    for entry, cells in zip(entries, own, strict=True):
        if first.setdefault(entry.sitting, cells) is not cells:
            on_later_rows.update(cells)
    sittings = Counter(column for cells in first.values() for column in cells)
    spread = {column for column, n in sittings.items() if 2 * n > len(first)} - on_later_rows
    return [
        cells | {column: cell for column, cell in first[entry.sitting].items() if column in spread}
        for entry, cells in zip(entries, own, strict=True)
    ]


def check_visits(entries: list[Entry], problems: Problems) -> None:
    """A blank beside named visits may be the visit above it, or one of its own."""
    named = {entry.speaker: entry.row for entry in reversed(entries) if entry.row.get("visit")}
    for entry in entries:
        if not entry.row.get("visit") and (other := named.get(entry.speaker)):
            problems.add(
                entry.row.place,
                f"visit is empty, but {entry.speaker} has one at {other.place_of('visit')}."
                " Name the visit on all of a speaker's rows.",
            )
