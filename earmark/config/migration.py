"""What 0.1.0 did without a setting to say so. All that it stored was made that way."""

from typing import Any

from earmark.config.language import language_code

FRONT_END_OF_FORMAT_1 = {
    "margin_ms": 100,
    "sure_db": 12,
    "strong_db": 20,
    "faint_db": 30,
    "floor_db": 55,
    "level": 0.14,
    "longest_pause_ms": None,
    "shortened_pause_ms": 20,  # of no effect while every pause is kept
    "mute_sounds": False,
    "silent_tail": False,
}


def settings_of_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """A stored config, with the same meaning under today's defaults."""
    language = stored.get("language", "en")
    # Only "en" and "fr" had phones. Under another name for them, the HMMs learnt letters.
    if language not in ("en", "fr") and language_code(language) in ("en", "fr"):
        language = "und"
    return stored | {"language": language, "front_end": FRONT_END_OF_FORMAT_1}
