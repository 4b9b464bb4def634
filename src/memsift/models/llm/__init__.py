"""Any OpenAI-compatible chat model."""

from memsift.models.llm.endpoint import Completion, Endpoint, Prompt
from memsift.settings import Settings

__all__ = ["Completion", "Endpoint", "Prompt", "connect"]


def connect(settings: Settings) -> Endpoint | None:
    """The configured endpoint, or None. No request is sent, so a provider that is down does not delay startup."""
    if settings.llm_url is None or settings.llm_model is None:
        return None
    key = settings.llm_key and settings.llm_key.get_secret_value()
    return Endpoint(settings.llm_url, settings.llm_model, key or None, settings.llm_timeout_seconds)
