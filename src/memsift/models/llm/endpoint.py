"""One call of `/chat/completions`, in whichever dialect the server turns out to speak."""

import time
from dataclasses import dataclass, replace
from typing import Any

import httpx2
from pydantic import BaseModel, Field, NonNegativeInt, ValidationError

from memsift.domain.llm import Fault, LlmError
from memsift.models.llm.dialect import Dialect
from memsift.models.llm.faults import counts_the_reply, fault_of, seconds_to_wait
from memsift.models.llm.pause import Pause
from memsift.models.remote import Route

_Json = dict[str, Any]

_LARGEST_REPLY = 4 << 20
_BY_FINISH_REASON: dict[str | None, Fault] = {
    "length": "cut_off",
    "content_filter": "refusal",
    "sensitive": "refusal",  # Zhipu's word for it.
    # Not in OpenAI's API: other servers send these when they abort, and the text is then a fragment.
    **dict.fromkeys(("error", "abort", "aborted", "insufficient_system_resource"), "server_error"),
}


@dataclass(frozen=True, slots=True)
class Prompt:
    system: str
    user: str
    schema: _Json
    is_our_schema: bool = True
    """False for a caller's own schema, whose rejection says nothing about the server's dialect."""


@dataclass(frozen=True, slots=True)
class Completion:
    text: str = ""
    input_tokens: int | None = None
    output_tokens: int | None = None
    fault: Fault | None = None
    """Set when the model ran and spent tokens, but the text is not a usable answer."""
    needed_more_room: bool = False
    """The model's reasoning used up the output limit, which has now been raised."""


class _Message(BaseModel):
    content: str | list[_Json] | None = None
    refusal: str | None = None
    reasoning: Any = None
    reasoning_content: Any = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(str(block.get("text", "")) for block in self.content if block.get("type") == "text")
        return self.content or ""


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: NonNegativeInt | None = Field(None, le=10**8)
    completion_tokens: NonNegativeInt | None = Field(None, le=10**8)
    total_tokens: NonNegativeInt | None = Field(None, le=10**8)
    completion_tokens_details: _Json | None = None

    @property
    def output_tokens(self) -> int | None:
        """The output tokens, including reasoning, which some providers count only in the total."""
        rest = self.total_tokens - self.prompt_tokens if self.total_tokens and self.prompt_tokens else 0
        return max(self.completion_tokens or 0, rest) or None


class _Reply(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


class Endpoint:
    def __init__(self, url: str, model: str, key: str | None, seconds: float) -> None:
        self.name, self.pause = model, Pause()
        self._route, self._seconds = Route(url, "/chat/completions", key, seconds), seconds
        self._dialect = Dialect()
        """The dialect that last worked."""

    def complete(self, prompt: Prompt) -> Completion:
        messages = [{"role": "system", "content": prompt.system}, {"role": "user", "content": prompt.user}]
        dialect, has_limit = self._dialect, True
        while True:
            options = (dialect if has_limit else replace(dialect, limit_name=None)).options(prompt.schema)
            status, headers, body = self._post({"model": self.name, "messages": messages} | options)
            if status == 200 and (completion := _completion(body)):
                break
            complaint = body.decode(errors="replace").lower()
            fault = fault_of(status, complaint)
            if fault == "cut_off":  # OpenAI's 400 for a model that reasoned up to its limit.
                completion = Completion(output_tokens=dialect.limit, fault=fault, needed_more_room=True)
                break
            if fault == "overflow" and has_limit and dialect.limit_name and counts_the_reply(complaint):
                has_limit = False
            elif fault in ("rejected", "server_error") and dialect.after(complaint) != dialect:
                dialect = dialect.after(complaint)
            elif fault == "rejected" and dialect.plainest() != dialect:
                dialect = dialect.plainest()
            else:
                raise LlmError(fault, seconds_to_wait(headers.get("retry-after", "")))
        roomier = dialect.with_room_to_reason() if completion.needed_more_room and has_limit else dialect
        self._dialect = roomier if prompt.is_our_schema else replace(self._dialect, limit=roomier.limit)
        return replace(completion, needed_more_room=roomier != dialect)

    def _post(self, request: _Json) -> tuple[int, httpx2.Headers, bytes]:
        # The client's own time-out is for each read, and some servers send blank lines to keep a request alive.
        deadline, body = time.monotonic() + self._seconds, bytearray()
        try:
            with self._route.post(request) as reply:
                for block in reply.iter_bytes():
                    body += block
                    if time.monotonic() > deadline or len(body) > _LARGEST_REPLY:
                        raise LlmError("malformed" if len(body) > _LARGEST_REPLY else "timeout")
                return reply.status_code, reply.headers, bytes(body)
        except (httpx2.ReadTimeout, httpx2.WriteTimeout):
            raise LlmError("timeout") from None
        except (httpx2.ReadError, httpx2.RemoteProtocolError, httpx2.DecodingError):
            raise LlmError("server_error") from None
        except httpx2.HTTPError:
            raise LlmError("unreachable") from None


def _completion(body: bytes) -> Completion | None:
    try:
        reply = _Reply.model_validate_json(body)
    except ValidationError:
        return None
    choice, usage = reply.choices[0], reply.usage or _Usage()
    message = choice.message
    fault = "refusal" if message.refusal else _BY_FINISH_REASON.get(choice.finish_reason)
    needed_more_room = fault == "cut_off" and _shows_reasoning(message, usage)
    return Completion(message.text, usage.prompt_tokens, usage.output_tokens, fault, needed_more_room)


def _shows_reasoning(message: _Message, usage: _Usage) -> bool:
    """Whether the model reasoned: the reasoning is counted, returned separately, tagged, or hidden with no text."""
    counted = (usage.completion_tokens_details or {}).get("reasoning_tokens")
    return bool(counted or message.reasoning or message.reasoning_content) or message.text.lstrip()[:1] in ("", "<")
