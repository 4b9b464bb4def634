"""Any OpenAI-compatible chat model."""

from memsift.settings import Settings


def connect(settings: Settings) -> str | None:
    return settings.llm_url
