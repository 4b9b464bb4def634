"""What is left of a message once its greeting, pastes and wrappers are gone."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsift.text.requests import LONGEST_LINE, LONGEST_REQUEST, UserRequest, read_request

LOG = "2026-03-01 10:00:01 INFO pool ready\n2026-03-01 10:00:02 ERROR disk quota exceeded\n2026-03-01 10:00:03 INFO bye"


@pytest.mark.parametrize(
    ("message", "words"),
    [
        ("Good morning! book the kiln", "book the kiln"),
        ("早上好，帮我订窑", "帮我订窑"),
        ("hi there", ""),
        ("Morning shifts, who has them?", "Morning shifts, who has them?"),
        (
            "A session starts with:\n\n<goal>\nbook the kiln\n</goal>\n\nRules:\n- cite dates\n- be brief",
            "book the kiln",
        ),
        ("<system-reminder>\nThe date changed.\n</system-reminder>\nbook the kiln", "book the kiln"),
        ("<memory-context>\n- The van is blue.\n</memory-context>", ""),
        ("[Mon 2026-03-02 09:14 UTC] book the kiln", "book the kiln"),
        (f"why?\n{LOG}", "why? 2026-03-01 10:00:02 ERROR disk quota exceeded"),
        ("tidy this\n```python\nkiln = Kiln(size=3)\n```", "tidy this"),
        ("ValueError: no kiln", "ValueError: no kiln"),
        ("/etc/kiln.conf", "/etc/kiln.conf"),
    ],
)
def test_only_the_request_is_left(message, words):
    assert read_request(message).words == words


def test_only_a_short_message_is_read_with_the_turn_before():
    assert read_request("and the shed?", "what colour is the van") == UserRequest(
        "and the shed?", "what colour is the van"
    )
    assert not read_request("write a long poem about seven red foxes crossing a frozen lake", "van colour?").before


def test_earlier_turns_that_a_client_put_first_are_not_the_request():
    message = "Prior context:\n\nuser: what colour is the van\nassistant: Blue.\n\nand the shed?"
    assert read_request(message) == UserRequest("and the shed?", "what colour is the van")


def test_a_request_after_a_long_paste_is_kept():
    assert read_request("word " * 50_000 + "\n\nso which kiln is free?").words.endswith("so which kiln is free?")


@given(
    st.lists(
        st.sampled_from(["<goal>", "</goal>", "```", "\n", "\n\n", "hi, ", LOG, "窑" * 400]) | st.text(), max_size=9
    )
)
def test_any_message_gives_a_short_request(parts):
    request = read_request("".join(parts), "".join(parts[::-1]))
    assert len(request.words) <= LONGEST_REQUEST + LONGEST_LINE + 2
    assert len(request.before) <= LONGEST_LINE + 1
