"""The optional parameters of a request. Servers differ in which they accept, and show it only by an error."""

import re
from dataclasses import dataclass, replace
from typing import Any, Self

_REPLY_TOKENS = 4096  # Every common provider allows this many.
_REASONING_TOKENS = 25_000  # The limit includes reasoning tokens. This is the size that OpenAI advises.
_NAMES_FORMAT = re.compile("response.format|json.(?:object|mode)|schema|grammar|structured")


@dataclass(frozen=True, slots=True)
class Dialect:
    limit_name: str | None = "max_tokens"
    """The older name comes first: servers that do not know the newer one ignore it, and so set no limit."""
    limit: int = _REPLY_TOKENS
    has_temperature: bool = True
    format: str | None = "json_schema"
    forbids_thinking: bool = False
    """Alibaba's Qwen3 models think only in streamed calls, and refuse others unless told not to."""

    def options(self, schema: dict[str, Any]) -> dict[str, Any]:
        options: dict[str, Any] = {self.limit_name: self.limit} if self.limit_name else {}
        if self.has_temperature:
            options["temperature"] = 0
        if self.format:
            options["response_format"] = {"type": self.format}
        if self.format == "json_schema":
            # Not `strict`, which takes only a part of JSON Schema. Every answer is validated here anyway.
            options["response_format"]["json_schema"] = {"name": "reply", "schema": schema}
        if self.forbids_thinking:
            options["enable_thinking"] = False
        return options

    def after(self, complaint: str) -> Self:
        """The dialect to try next, with a fallback for the parameter that the error names. Unchanged if none."""
        if not self.forbids_thinking and "enable_thinking" in complaint:
            return replace(self, forbids_thinking=True)
        if self.limit_name and re.search("max_(?:completion_)?tokens", complaint):
            return replace(self, limit_name="max_completion_tokens" if self.limit_name == "max_tokens" else None)
        if self.has_temperature and "temperature" in complaint:
            return replace(self, has_temperature=False)
        if self.format and _NAMES_FORMAT.search(complaint):
            return replace(self, format="json_object" if self.format == "json_schema" else None)
        return self

    def plainest(self) -> Self:
        return replace(self, limit_name=None, has_temperature=False, format=None)

    def with_room_to_reason(self) -> Self:
        return replace(self, limit=_REASONING_TOKENS) if self.limit_name else self
