"""What transcribers write in a prompt that the speaker was not to say."""

import re

# Round brackets and asterisks also hold real words, so what is in them must name an event.
_EVENT = re.compile(
    r"""(?ix)
    (?:laugh|cough|sigh|sneez|sniff|snort|giggl|chuckl|gasp|yawn|hiccup|hiccough|burp|groan|grunt
      |moan|whisper|mumbl|mutter|stutter|stammer|shout|scream|whistl|swallow|gulp|smack|click|beep
      |paus|breath|inhal|exhal|hesitat|overlap|interrupt|knock|rustl|slam|bark|clap|cheer|sob|hum
      |nod|sing|ring|repeat)(?:e|es|s|ter|ions?|[bmpd]?ing)?
    |cr(?:y|ies|ying)|noises?|noisy|silence|sil|spn|nsn|unk|music|applause|throat|static|background
    |inaudible|unintelligible|incomprehensible|indistinct|indiscernible|unclear|crosstalk|sic
    |phonetic|filler|x{2,}
    |rires?|rit|toux|tousse|soupire?s?|bruits?|musique|respiration|hésitation|raclement|chuchote
    |incompréhensible|inintelligible|applaudissements|éternue(?:ment)?
    |lacht|lachen|gelächter|hustet|husten|räuspert|räuspern|seufzt|geräusche?|unverständlich|musik
    |risas?|ríe|tos|tose|pausa|ruido|silencio|suspir[oa]|ininteligible|música|aplausos
    |risos?|tosse|ruído|ride|risat[ae]|rumore|gelach|hoest|kucht|stilte|onverstaanbaar
    |смех|смеётся|смеется|кашель|пауза|шум|неразборчиво
    |笑|笑い|笑声|咳|咳嗽|咳払い|噪音|雑音|停顿|沈黙|웃음|기침
    """
)
# An aside that starts like a phrase of the sentence is part of it: "(a cough)", "(and laughs)".
_PHRASE = re.compile(
    r"(?i)i|you|he|she|it|we|they|an?|the|my|our|your|his|her|their|and|or|but|not|with|without"
    r"|like|to|of|for|je|tu|il|elle|on|le|la|les|une?|et|ou|avec|sans|und|oder|er|sie|y|o"
)
_ROLE = (
    r"(?i:speaker|spkr?|talker|interviewer|interviewee|respondent|participant|subject|patiente?"
    r"|client|clinician|therapist|examiner|experimenter|investigator|researcher|doctor|child"
    r"|mother|father|parent|teacher|student|narrator|male|female|locut(?:eur|rice)"
    r"|enquêt(?:eur|rice)|orthophoniste|enfant|sprecher(?:in)?|hablante|spreker|说话人|話者)"
)
_NUMBERED_SPEAKER = r"(?i:speaker)[ _]*(?:\d+|[A-Z]|(?i:one|two|three|four))"
_HEADING = "NOTE|WARNING|CAUTION|DANGER|ATTENTION|IMPORTANT|NOTICE|REMEMBER|STOP|WAIT|LISTEN|LOOK"
_CLOCK = r"\d\d:\d\d(?::\d\d)?[.,]\d{3}"
_ANNOTATION = re.compile(
    rf"""(?mx)
    ^[ \t]*(?:%[a-z]{{3,5}}:|@[A-Z][\w ]*(?::|$)).*         # CHAT's other tiers, and its headers
    |(?<!\S)\*[A-Z][A-Z0-9]{{1,6}}:                         # who speaks
    |(?:^|(?<=[.?!\]>]))[ \t]*{_ROLE}(?:[ _#-]*\d+|[ _-][A-Z])?[ ]?:
    |\b{_NUMBERED_SPEAKER}[ ]?:|\({_NUMBERED_SPEAKER}\)
    |^[ \t]*[A-Z]{{1,4}}[_-]?\d*(?<=\d):(?!\d)
    |^[ \t]*(?!(?:{_HEADING}):)(?:(?:DR|MRS?|MS)\.?[ ])?[A-Z]+:(?=\s.*[a-z])
    |<(?P<scope>[^<>]*)>(?=\s*\[(?:[/<>?!*=:%^]|x[ ]\d|e\]))  # CHAT marks words that were said
    |\[+[^\[\]]*\]+|\{{+[^{{}}]*\}}+|<[^<>\s](?:[^<>]*[^<>\s])?>|【[^【】]*】
    |\(\((?!\s)[^()]*\)\)
    |\((?:\.{{1,3}}|\d?\d?\.\d\d?[ ]?s?|\d+[ ]?(?:s|secs?|seconds?)|\?+)\)  # a pause, a doubt
    |(?:\(|\*+)(?P<aside>[^()*]{{1,60}})(?:\)|\*+)
    |\x15[^\x15]*\x15|•\d+_\d+•|{_CLOCK}[ ]*-->[ ]*{_CLOCK}  # times
    |(?<!\S)(?:![A-Z]{{2,}}|!sil|\++[A-Za-z_]+\++|%[A-Za-z]{{2,}})(?!\w)  # recognisers' fillers
    |(?<!\S)\#(?:{_EVENT.pattern.removeprefix("(?ix)")})(?!\w)
    |(?<!\S)&(?:[=+~*-][^\s,.?!]+|[a-z]+)                   # CHAT's events, fillers and fragments
    |(?<!\S)0(?!th\b)[a-z]{{2,}}\b                          # and its words that were not said
    |(?<=\w)@[a-z]{{1,3}}(?:[:$][a-z:+&]+)?(?!\w|\.\w)      # and its kinds of word
    |(?<![\w'])(?i:xxx+|yyy|www)(?![\w']|\.\w)
    """
)
_PART_OF_A_WORD = re.compile(r"(?<=[A-Za-z])\(([a-z]{1,5})\)|\(([A-Za-z]{1,5})\)(?=[a-z])")


def without_annotations(text: str) -> tuple[str, list[str]]:
    """The text that is to be said, and each annotation that was taken out of it."""
    left_out = []

    def replace(match: re.Match[str]) -> str:
        if match["scope"] is not None:
            return f" {_ANNOTATION.sub(replace, match['scope'])} "
        if match["aside"] and not _is_event(match["aside"]):
            return match[0][0] + _ANNOTATION.sub(replace, match[0][1:])
        left_out.append(match[0].strip().replace("\x15", "•"))
        return " "

    said = _ANNOTATION.sub(replace, text)
    return _PART_OF_A_WORD.sub(r"\1\2", said), left_out  # "(be)cause", "cat(s)"


def _is_event(aside: str) -> bool:
    words = re.findall(r"[^\W\d_]+", aside)
    is_short_note = 0 < len(words) <= 4 and not _PHRASE.fullmatch(words[0])
    return is_short_note and any(map(_EVENT.fullmatch, words))
