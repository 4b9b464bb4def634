import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsift.domain.llm import LlmError
from memsift.models.llm.replies import object_in

VALUES = st.recursive(st.text() | st.integers(), st.lists, max_leaves=5)
OBJECTS = st.dictionaries(st.sampled_from(["facts", "drop", "answer"]), VALUES, min_size=1)


@given(OBJECTS, OBJECTS, st.sampled_from(["think", "thought", "reasoning", "seed:think", "scratchpad"]))
def test_the_answer_is_read_and_the_reasoning_is_not(answer, draft, tag):
    assert object_in(f"<{tag}>Maybe {json.dumps(draft)}</{tag}>\n```json\n{json.dumps(answer)}\n```") == answer


@given(st.lists(st.text("abc ", min_size=1), min_size=1), st.data())
def test_no_beginning_of_an_answer_passes_for_one(texts, data):
    whole = json.dumps({"facts": [{"text": text} for text in texts]})
    with pytest.raises(LlmError):
        object_in(whole[: data.draw(st.integers(0, len(whole) - 1))])


@given(st.text('{}[]":,<>/ak1\n\\', max_size=60))
def test_anything_is_an_object_or_a_named_fault(text):
    with suppress(LlmError):
        assert isinstance(object_in(text), dict)
