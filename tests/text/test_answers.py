"""Replies that answer numbered questions."""

import pytest

from memsift.text.answers import numbered_answers
from memsift.text.options import counted_to
from memsift.text.prose import read_prose

QUESTIONS = (
    "Three things:\n\n1. How many kilns?\n2. Which clay?\n   - A) stoneware\n   - B) porcelain\n"
    "3. **Who fires them?** Or skip."
)


@pytest.mark.parametrize(
    "reply", ["1. 2 big ones\n2. B\n3. Ines", "1 2 big ones 2 B 3 Ines", "[Ravi] 1) 2 big ones\n2) B\n3) Ines"]
)
def test_numbered_answers_go_with_their_questions(reply):
    asked = read_prose(QUESTIONS, by_assistant=True)
    answers = numbered_answers(read_prose(reply), asked)
    assert [(QUESTIONS[slice(*each.question)], reply[slice(*each.span)]) for each in answers] == [
        ("How many kilns?", "2 big ones"),
        ("Which clay?", "B"),
        ("Who fires them?", "Ines"),
    ]
    assert [QUESTIONS[slice(*each.name)] for each in counted_to("B", asked, answers[1].section)] == ["porcelain"]


@pytest.mark.parametrize("reply", ["2 kilns, and Ines", "skip all 3", "1"])
def test_other_replies_are_not_cut(reply):
    assert numbered_answers(read_prose(reply), read_prose(QUESTIONS, by_assistant=True)) == []


def answered(reply, questions):
    found = numbered_answers(read_prose(reply), read_prose(questions, by_assistant=True))
    return {questions[slice(*each.question)]: reply[slice(*each.span)] for each in found}


@pytest.mark.parametrize("reply", ["3. Ines\n1. 2 big ones", "1.2 big ones\n3.Ines", "1. 2 big ones 2.\n3. Ines"])
def test_answers_may_skip_questions_and_come_in_any_order(reply):
    assert answered(reply, QUESTIONS) == {"How many kilns?": "2 big ones", "Who fires them?": "Ines"}


@pytest.mark.parametrize("form", ["{0}. 第{0}窑烧什么？", "| {0}. 第{0}窑烧什么？ | 例如：碗 |"])
def test_there_may_be_more_than_nine_questions(form):
    questions = "\n".join(form.format(number) for number in range(1, 13))
    assert answered("1. 碗\n12.花瓶\n10. 杯子", questions) == {
        "第1窑烧什么？": "碗",
        "第12窑烧什么？": "花瓶",
        "第10窑烧什么？": "杯子",
    }
