"""One call of `/chat/completions`, in whichever dialect the server turns out to speak."""

import json
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import Any, Protocol
from urllib.parse import urlsplit

import httpx2
from pydantic import BaseModel, Field, NonNegativeInt, ValidationError

from memsift.domain.llm import Fault, LlmError
from memsift.inference.llm.pause import Pause

Json = dict[str, Any]

LARGEST_REPLY = 4 << 20
CONNECT_SECONDS = 10
_STATUSES: dict[int, Fault] = {
    **dict.fromkeys((401, 403), "auth_failed"),
    **dict.fromkeys((402, 429), "rate_limited"),
    **dict.fromkeys((301, 302, 307, 308, 404, 405), "not_found"),
    408: "timeout",
    413: "overflow",
}
_OVERFLOW = re.compile(
    r"context.(?:length|size|window)|maximum context|(?:prompt|input) is too long|range of input length|too many tokens"
)
# What is named in the complaint about each optional part of a request.
_COMPLAINTS = {
    "limit": re.compile("max_(?:completion_)?tokens"),
    "temperature": re.compile("temperature"),
    "format": re.compile("response.format|json.(?:schema|object|mode)|schema|grammar|structured"),
}
_SPELLINGS = {"limit": 3, "temperature": 2, "format": 3}


@dataclass(frozen=True, slots=True)
class Prompt:
    system: str
    user: str
    schema: Json
    max_tokens: int
    is_typical: bool = True
    """False with a caller's own schema, whose refusal says nothing of the server's dialect."""


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    input_tokens: int | None
    output_tokens: int | None
    fault: Fault | None = None
    """The model ran, and its tokens are spent, but the text is no answer."""


class ChatModel(Protocol):
    name: str
    pause: Pause

    def complete(self, prompt: Prompt) -> Completion: ...


class _Message(BaseModel):
    content: str | list[Json] | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: NonNegativeInt | None = Field(None, le=10**8)
    completion_tokens: NonNegativeInt | None = Field(None, le=10**8)


class _Reply(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


class Endpoint:
    def __init__(self, url: str, model: str, key: str | None, seconds: float) -> None:
        self.name, self.pause = model, Pause()
        self._url = f"{url.rstrip('/').removesuffix('/chat/completions')}/chat/completions"
        self._key, self._seconds = key, seconds
        self._dialect = dict.fromkeys(_SPELLINGS, 0)
        """For each optional part, the spelling that last worked. The last spelling leaves it out."""

    @cached_property
    def _client(self) -> httpx2.Client:
        return httpx2.Client(
            headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
            timeout=httpx2.Timeout(self._seconds, connect=min(CONNECT_SECONDS, self._seconds)),
            # A proxy is for remote hosts, and could not reach this machine's own.
            trust_env=urlsplit(self._url).hostname not in ("localhost", "127.0.0.1", "::1"),
        )

    def complete(self, prompt: Prompt) -> Completion:
        dialect = dict(self._dialect)
        while True:
            status, headers, body = self._post(_request(self.name, prompt, dialect))
            if status == 200 and (completion := _completion(body)):
                self._dialect = dialect if prompt.is_typical else self._dialect
                return completion
            complaint = body.decode(errors="replace").lower()
            fault = _fault(status, complaint)
            simpler = _simpler(dialect, complaint, guess=fault == "rejected")
            if fault not in ("rejected", "server_error") or simpler is None:
                raise LlmError(fault, _retry_after(headers.get("retry-after", "")))
            dialect = simpler

    def _post(self, request: Json) -> tuple[int, httpx2.Headers, bytes]:
        # The client's own time-out is for each read, and some servers send blank lines to keep a request alive.
        deadline, body = time.monotonic() + self._seconds, bytearray()
        try:
            with self._client.stream("POST", self._url, json=request) as reply:
                for block in reply.iter_bytes():
                    body += block
                    if time.monotonic() > deadline or len(body) > LARGEST_REPLY:
                        raise LlmError("malformed" if len(body) > LARGEST_REPLY else "timeout")
                return reply.status_code, reply.headers, bytes(body)
        except (httpx2.ReadTimeout, httpx2.WriteTimeout):
            raise LlmError("timeout") from None
        except (httpx2.ReadError, httpx2.RemoteProtocolError, httpx2.DecodingError):
            raise LlmError("server_error") from None
        except (httpx2.HTTPError, httpx2.InvalidURL):
            raise LlmError("unreachable") from None


def _request(model: str, prompt: Prompt, dialect: dict[str, int]) -> Json:
    schema = {"type": "json_schema", "json_schema": {"name": "reply", "schema": prompt.schema}}
    spellings: dict[str, list[Json]] = {
        # The older name comes first: servers that do not know the newer one ignore it, and so set no limit.
        "limit": [{"max_tokens": prompt.max_tokens}, {"max_completion_tokens": prompt.max_tokens}, {}],
        "temperature": [{"temperature": 0}, {}],
        "format": [{"response_format": schema}, {"response_format": {"type": "json_object"}}, {}],
    }
    messages = [{"role": "system", "content": prompt.system}, {"role": "user", "content": prompt.user}]
    chosen = {name: value for part, at in dialect.items() for name, value in spellings[part][at].items()}
    return {"model": model, "messages": messages} | chosen


def _simpler(dialect: dict[str, int], complaint: str, *, guess: bool) -> dict[str, int] | None:
    """The next spelling of the part that the server names. If it names none, a request with no optional part."""
    plainest = {part: count - 1 for part, count in _SPELLINGS.items()}
    for part, pattern in _COMPLAINTS.items():
        if dialect[part] < plainest[part] and pattern.search(complaint):
            return dialect | {part: dialect[part] + 1}
    return plainest if guess and dialect != plainest else None


def _completion(body: bytes) -> Completion | None:
    try:
        reply = _Reply.model_validate_json(body)
    except ValidationError:
        return None
    choice, usage = reply.choices[0], reply.usage or _Usage()
    content = choice.message.content or ""
    if isinstance(content, list):
        content = "".join(str(block.get("text", "")) for block in content if block.get("type") == "text")
    faults: dict[str | None, Fault] = {"length": "cut_off", "content_filter": "refusal"}
    fault = "refusal" if choice.message.refusal else faults.get(choice.finish_reason)
    return Completion(content, usage.prompt_tokens, usage.completion_tokens, fault)


def _fault(status: int, complaint: str) -> Fault:
    if status == 200:
        # A gateway that has begun its reply reports a later error in the body.
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            status = int(json.loads(complaint)["error"]["code"])
    if status in _STATUSES:
        return _STATUSES[status]
    if _OVERFLOW.search(complaint):
        return "overflow"
    return "server_error" if status >= 500 else "rejected" if status >= 400 else "malformed"


def _retry_after(header: str) -> float:
    with suppress(ValueError):
        return float(header)
    with suppress(ValueError, TypeError):
        return (parsedate_to_datetime(header) - datetime.now(UTC)).total_seconds()
    return 0
