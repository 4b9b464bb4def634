"""A secret is masked before anything stores it."""

import json

import pytest

from tests.postgres import table_files

SECRET = "Hx7-plum-44"


@pytest.fixture
def assert_nowhere(chunks, settings, caplog):
    def check(secret=SECRET):
        chunks.settle()
        paths = list(settings.home.parent.rglob("*"))
        paths += table_files(settings.database_url.get_secret_value()) if settings.database_url else []
        stored = b"".join(path.read_bytes() for path in paths if path.is_file())
        assert b"[secret]" in stored
        assert secret.lower().encode() not in stored.lower()
        assert secret not in caplog.text

    return check


def test_in_content_context_metadata_and_settings(chunks, assert_nowhere):
    chunks.say(f"The router's password is {SECRET}, and its address is 10.0.0.1.")
    chunks.say("A note.", context="数据库密码是 Zq8!kiwi21")
    chunks.say("A key.", metadata={"api_key": "plainletters", "link": "postgres://app:t0ps3cret9@db/main", "by": "Ann"})
    chunks.configure(retain_mission="Log in with the password Lime#3381x")
    assert chunks.fact("router")["text"] == "The router's password is [secret], and its address is 10.0.0.1."
    assert chunks.fact("A key")["metadata"] == {
        "api_key": "[secret]",
        "link": "postgres://app:[secret]@db/main",
        "by": "Ann",
    }
    for secret in (SECRET, "Zq8!kiwi21", "plainletters", "t0ps3cret9", "Lime#3381x"):
        assert_nowhere(secret)


@pytest.mark.parametrize(
    "content",
    [
        json.dumps([{"role": "user", "content": f"我的密码是{SECRET}"}]),
        json.dumps([{"role": "user", "content": f"My pass\x00word is {SECRET}"}]),
        json.dumps([{"role": "tool", "content": json.dumps({"db": {"password": SECRET}})}]),
        json.dumps({"login": {"dbPassword": SECRET}}),
        json.dumps({"login": {"password": [SECRET]}}),
        f'{{"content": "The password is {SECRET}", "role": "user", "content": "Hello"}}',
        f"Assistant: What is the password?\r\nUser: {SECRET}",
    ],
    ids=["escaped", "split by NUL", "JSON in JSON", "field", "list", "repeated key", "labelled"],
)
def test_inside_structured_content(chunks, assert_nowhere, content):
    chunks.say(content)
    chunks.say("The PIN is 4821.")
    assert_nowhere()


@pytest.mark.parametrize("reply", [json.dumps([{"role": "user", "content": SECRET}]), f"User: {SECRET}", SECRET])
def test_a_bare_reply_to_an_earlier_request(chunks, assert_nowhere, reply):
    chunks.chat(("user", "Please log in for me."), ("assistant", "Could you send me the root password?"))
    chunks.say(reply, document_id="chat", update_mode="append")
    assert_nowhere()


def test_one_that_is_repeated_with_no_cue(chunks, assert_nowhere):
    chunks.chat(("user", f"The password is {SECRET}"), ("assistant", f"Trying {SECRET} now."))
    chunks.chat(("assistant", f"{SECRET} worked on node-07."))
    chunks.say("A note.", metadata={"last": SECRET}, entities=[{"text": SECRET}])
    assert chunks.passages("chat")[1:] == ["Trying [secret] now.", "[secret] worked on node-07."]
    assert_nowhere()


def test_the_value_of_a_secret_field_is_masked_elsewhere_too(chunks, assert_nowhere):
    ids = {"session_id": "20260617_1200_a1b2c3", "user_id": "ou_7f3a9c21d4", "token_count": "120000"}
    chunks.say(f"I used {SECRET} for it.", metadata={"password": SECRET} | ids)
    assert chunks.fact("I used")["metadata"] == {"password": "[secret]"} | ids
    assert_nowhere()


def test_an_ordinary_reply_is_left_alone(chunks):
    chunks.chat(("assistant", "Which host is it?"), ("user", SECRET))
    assert chunks.passages("chat")[1] == SECRET
