"""Settings of the systems that go beyond the papers."""

from earmark.config_base import Section


class Encoder(Section):
    model: str = "openai/whisper-small"


class Gop(Section):
    model: str | None = None


class Nasality(Section):
    pass


class Fusion(Section):
    members: tuple[str, ...] | None = None
    inner_folds: int = 4
