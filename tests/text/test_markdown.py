import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsift.text.markdown import cells, lines, plain
from memsift.text.prose import read_prose

PIECES = [
    "# ",
    "- ",
    "1. ",
    "  ",
    "\n",
    "\n\n",
    "```",
    "> ",
    "|",
    "|---|---|\n",
    "**",
    "word",
    "字",
    ".",
    "\r\n",
    "[x]",
    "\t",
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=40).map("".join)


def read(text):
    return [(line.kind, plain(text[line.start : line.end])) for line in lines(text)]


def test_each_kind_of_line_is_found_without_its_marks():
    text = "# Boat\nIt is **old**.\n\n- [x] jib\n  - sheets\n\n**Engine**\n\n> said Bo\n\n"
    text += "```sh\n# oil\nls\n```\n\n| a | b |\n|-|-|\n| c | d |"
    assert read(text) == [
        ("heading", "Boat"),
        ("paragraph", "It is old."),
        ("item", "jib"),
        ("item", "sheets"),
        ("heading", "Engine"),
        ("quote", "said Bo"),
        ("code", "# oil ls"),
        ("header", "| a | b |"),
        ("row", "| c | d |"),
    ]


@pytest.mark.parametrize(
    ("text", "joined"),
    [
        ("The board agreed last spring that staff may not\nEmail payslips to private addresses", True),
        ("Visitors sign in at the gatehouse and are then collected by Dr\nOkafor from the main hall.", True),
        ("- The spare key hangs behind the fuse box,\n  next to the torch", True),
        ("安全组在三月的事故之后决定，任何人都不得\n用管理员账号登录生产库。", True),
        ("Likes tea\nHates coffee", False),
        ("The ferry leaves from the north pier on every weekday morning.\nbikes go free", False),
        ("Name: Bo\nTown: Visby", False),
    ],
)
def test_only_a_wrapped_line_is_joined(text, joined):
    assert len(lines(text)) == (1 if joined else 2)


@pytest.mark.parametrize("row", ["| a | | c |", "a | | c"])
def test_a_row_has_its_cells_with_or_without_outer_bars(row):
    text = f"x | y | z\n-|-|-\n{row}"
    assert [text[start:end].strip() for start, end in cells(text, lines(text)[1])] == ["a", "", "c"]


@pytest.mark.parametrize("text", ["src/**/*.py", "x**2 + y**2", "a ** b"])
def test_stars_that_are_no_emphasis_stay(text):
    assert plain(text) == text


@given(TEXTS)
def test_lines_lie_in_the_text_in_order(text):
    edges = [edge for line in lines(text) for edge in (line.start, line.end)]
    assert edges == sorted(edges)
    assert all(0 <= edge <= len(text) for edge in edges)


@given(TEXTS, st.booleans())
def test_a_place_in_the_prose_is_that_place_in_the_message(text, by_assistant):
    prose = read_prose(text, by_assistant=by_assistant)
    assert all(ours == theirs or ours.isspace() for ours, theirs in zip(prose.text, text, strict=True))
