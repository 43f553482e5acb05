"""What the items of a test can be chosen by."""

from collections import Counter

from earmark.corpus.utterance import Utterance, by_sitting
from earmark.phonetics.lexicon import words_of
from earmark.phonetics.pseudowords import cluster_class

_NEARLY_ALL = 0.9


def cluster_classes(utterances: list[Utterance], language: str) -> dict[str, str]:
    """Each pseudo-word's cluster class by id, or nothing if the prompts are not pseudo-words."""
    if language != "fr":
        return {}
    classes = {u.id: str(found) for u in utterances if (found := cluster_class(u.text))}
    return classes if len(classes) >= _NEARLY_ALL * len(utterances) else {}


def prompt_classes(utterances: list[Utterance], language: str) -> dict[str, str]:
    """By id, the prompts that nearly every speaker says, if there are enough to choose among."""
    prompts = {u.id: " ".join(words_of(u.text, language)) for u in utterances if u.text}
    sittings = by_sitting(utterances).values()
    said = Counter(p for group in sittings for p in {prompts.get(u.id) for u in group} if p)
    shared = {prompt for prompt, number in said.items() if number >= _NEARLY_ALL * len(sittings)}
    return {id: prompt for id, prompt in prompts.items() if prompt in shared and len(shared) >= 4}


def item_kinds(utterances: list[Utterance], language: str) -> dict[str, str]:
    return prompt_classes(utterances, language) or cluster_classes(utterances, language)
