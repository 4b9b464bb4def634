"""How providers differ. The errors are worded as each of them words it."""

import json

import pytest

from memsift.domain.llm import LlmError
from memsift.models.llm import Endpoint, Prompt
from tests.llm.provider import Http, refused, said

PROMPT = Prompt("Answer in JSON.", "{}", {"type": "object"})
KILN, ASKED = "The kiln is fired on Mondays.", "When is the kiln fired?"


@pytest.fixture
def endpoint(llm):
    return Endpoint(llm.url, "scripted", None, 5)


def options(call):
    return {name: value for name, value in call.body.items() if name not in ("model", "messages")}


def with_usage(reply, **usage):
    return Http(200, reply.body | {"usage": usage})


def test_the_first_request_is_one_that_most_servers_take(endpoint, llm):
    endpoint.complete(PROMPT)
    schema = {"type": "json_schema", "json_schema": {"name": "reply", "schema": PROMPT.schema}}
    assert options(llm.calls[0]) == {"max_tokens": 4096, "temperature": 0, "response_format": schema}


@pytest.mark.parametrize(
    ("unsupported", "status", "complaint", "left"),
    [
        (
            {"max_tokens"},
            400,
            "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
            {"max_completion_tokens", "temperature", "json_schema"},
        ),
        ({"max_tokens", "max_completion_tokens"}, 422, None, {"temperature", "json_schema"}),
        ({"temperature"}, 400, "'temperature' does not support 0 with this model.", {"max_tokens", "json_schema"}),
        (
            {"json_schema"},
            400,
            "This response_format type is unavailable now",
            {"max_tokens", "temperature", "json_object"},
        ),
        ({"json_schema", "json_object"}, 500, "failed to parse grammar", {"max_tokens", "temperature"}),
        ({"json_schema", "temperature"}, 400, "Bad request", set()),
    ],
)
def test_an_unsupported_parameter_is_worked_around_and_remembered(endpoint, llm, unsupported, status, complaint, left):
    def used(call):
        return {value["type"] if name == "response_format" else name for name, value in options(call).items()}

    def answer(call):
        named = unsupported & used(call)
        return refused(status, complaint or f"Extra inputs are not permitted: {named}") if named else "{}"

    llm.script["any"] = answer
    endpoint.complete(PROMPT)
    llm.calls.clear()
    assert endpoint.complete(PROMPT).text == "{}"
    assert list(map(used, llm.calls)) == [left]


def test_the_refusal_of_a_callers_schema_is_not_remembered(endpoint, llm):
    llm.script["any"] = lambda call: refused(400, "Invalid schema") if "anyOf" in str(call.body) else "{}"
    endpoint.complete(Prompt("", "{}", {"anyOf": []}, is_our_schema=False))
    endpoint.complete(PROMPT)
    assert llm.calls[-1].body["response_format"]["type"] == "json_schema"


def test_a_model_that_thinks_only_when_streaming_is_told_not_to(endpoint, llm):
    complaint = refused(400, "parameter.enable_thinking must be set to false for non-streaming calls")
    llm.script["any"] = lambda call: "{}" if call.body.get("enable_thinking") is False else complaint
    assert endpoint.complete(PROMPT).text == "{}"
    assert "response_format" in llm.calls[-1].body


@pytest.mark.parametrize(
    "complaint",
    [
        "This model's maximum context length is 4096 tokens. However, you requested 4664 tokens (568 in the messages, "
        "4096 in the completion).",
        "'max_tokens' or 'max_completion_tokens' is too large: 4096. This model's maximum context length is 4096",
        "This model's maximum context length is 4096 tokens. However, you requested 4096 output tokens",
    ],
)
def test_a_context_with_no_room_for_the_longest_answer_is_asked_with_no_limit(endpoint, llm, complaint):
    llm.script["any"] = lambda call: refused(400, complaint) if "max_tokens" in call.body else "{}"
    assert endpoint.complete(PROMPT).text == "{}"
    assert options(llm.calls[-1]).keys() == {"temperature", "response_format"}
    del llm.script["any"]
    endpoint.complete(PROMPT)
    assert "max_tokens" in llm.calls[-1].body


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        (refused(400, "request (8293 tokens) exceeds the available context size (8192 tokens)"), "overflow"),
        (refused(400, "The input token count (9) exceeds the maximum number of tokens allowed (8)."), "overflow"),
        (refused(429, "Request too large for m on tokens per min (TPM): Limit 10000, Requested 16000."), "overflow"),
        (refused(429, "Too many tokens, please wait before trying again."), "rate_limited"),
        (Http(429, {"error": {"code": "insufficient_quota"}}), "rate_limited"),
        (refused(402, "Insufficient Balance"), "rate_limited"),
        (refused(400, "Your credit balance is too low to access the API."), "rate_limited"),
        (refused(400, "API key not valid. Please pass a valid API key."), "auth_failed"),
        (refused(400, "Model Not Exist"), "not_found"),
        (Http(400, {"error": {"code": "content_filter"}}), "refusal"),
        (Http(200, {"error": {"code": 429}}), "rate_limited"),
        (Http(200, '{"error": {"code": 1e999}}'), "malformed"),
    ],
)
def test_an_error_is_named_by_its_cause_and_not_sent_again(endpoint, llm, reply, fault):
    llm.script["any"] = reply
    with pytest.raises(LlmError) as raised:
        endpoint.complete(PROMPT)
    assert (raised.value.fault, len(llm.calls)) == (fault, 1)


@pytest.mark.parametrize(("header", "waits"), [("Fri, 01 Jan 2100 00:00:00 GMT", True), ("2.5", True), ("soon", False)])
def test_retry_after_may_be_a_date_or_seconds(endpoint, llm, header, waits):
    llm.script["any"] = refused(429, "slow down", Retry_After=header)
    with pytest.raises(LlmError) as raised:
        endpoint.complete(PROMPT)
    assert (raised.value.retry_after > 0) == waits


@pytest.mark.parametrize("reason", ["error", "abort", "insufficient_system_resource"])
def test_text_that_the_server_broke_off_is_no_answer(endpoint, llm, reason):
    llm.script["any"] = said('A draft: {"facts": []}', reason)
    assert endpoint.complete(PROMPT).fault == "server_error"


def test_reasoning_that_is_only_in_the_total_counts_as_output(endpoint, llm):
    llm.script["any"] = with_usage(said("{}"), prompt_tokens=20, completion_tokens=198, total_tokens=623)
    assert endpoint.complete(PROMPT).output_tokens == 603


CUT_OFF_WHILE_REASONING = [
    said("", "length"),
    said("<think>First,", "length"),
    said('{"ans', "length", reasoning_content="First,"),
    with_usage(said('{"ans', "length"), completion_tokens_details={"reasoning_tokens": 4000}),
    refused(400, "Could not finish the message because max_tokens or model output limit was reached."),
]


@pytest.mark.parametrize("reply", CUT_OFF_WHILE_REASONING)
def test_reasoning_that_uses_up_the_limit_raises_it_once(endpoint, llm, reply):
    llm.script["any"] = reply
    assert [endpoint.complete(PROMPT).needed_more_room for _ in range(2)] == [True, False]
    assert [call.body["max_tokens"] for call in llm.calls] == [4096, 25_000]


def test_a_model_that_needs_room_to_reason_still_answers_and_both_calls_are_counted(bank, llm):
    answer = json.dumps({"answer": "On Mondays.", "records": [1]})
    llm.script["reflect"] = lambda call: answer if call.body["max_tokens"] > 4096 else said("", "length")
    bank.say(KILN)
    reply = bank.post("/reflect", query=ASKED)
    assert (reply["text"].startswith("On Mondays."), reply["usage"]["total_tokens"]) == (True, 240)


@pytest.mark.parametrize("ending", ["/", "/chat/completions", "?api-version=1"])
def test_the_url_as_people_give_it(llm, ending):
    assert Endpoint(llm.url + ending, "scripted", None, 5).complete(PROMPT).text


def test_a_loopback_llm_skips_the_proxy_and_a_remote_one_uses_it(llm, monkeypatch):
    # The same server, under a name that is not taken for this machine's.
    remote = llm.url.replace("127.0.0.1", "127.1")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.setenv(name, "")
    monkeypatch.setenv("http_proxy", llm.url.removesuffix("/v1"))
    assert Endpoint(llm.url, "scripted", None, 5).complete(PROMPT).text
    # A proxy is asked for a whole URL, which the scripted server knows no path for.
    with pytest.raises(LlmError, match="no such model or path"):
        Endpoint(remote, "scripted", None, 5).complete(PROMPT)
    monkeypatch.setenv("http_proxy", llm.url.replace("http", "socks"))
    with pytest.raises(LlmError, match="cannot be reached"):
        Endpoint(remote, "scripted", None, 5).complete(PROMPT)
