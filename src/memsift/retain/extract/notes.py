"""Extracting from plain text and Markdown. Every line is kept, with its heading and subject."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

from memsift.domain.config import BankConfig
from memsift.domain.source import Passage
from memsift.domain.statement import Quote, Segment, Statement
from memsift.models import worth
from memsift.models.extractor import PLAIN_FACT, Classification
from memsift.models.manifest import MANIFEST
from memsift.models.registry import Models
from memsift.retain.extract import wording
from memsift.retain.extract.labels import BLOCK_REASONS, MEANINGS, choose_topics, kept_label, statement_of
from memsift.retain.extract.steering import steering
from memsift.retain.extract.windows import Joined, Window
from memsift.text import markdown
from memsift.text.blocks import INJECTED, blocks
from memsift.text.markdown import Line, plain
from memsift.text.prose import blanked
from memsift.text.sentences import Span, sentence_spans
from memsift.text.words import tokens

LONGEST, LONGEST_HEADING = 400, 160  # LONGEST leaves room in a statement for its dates.
LONGEST_TITLE = 3  # In words.
SURE_OF_STEP = 0.8
# `task` and `ask` are omitted: "Restart it weekly" and "Is left-handed" look like them, but are facts.
_PASSING_STEPS = ("problem", "try", "failed", "chat", "now")


@dataclass(frozen=True, slots=True)
class _Sentence:
    source: Joined
    config: BankConfig
    span: Span
    text: str
    line: Line
    headings: tuple[Span, ...]
    before: str


def read_notes(windows: Sequence[Window], models: Models) -> Iterator[tuple[Passage, Segment]]:
    for window in (each for each in windows if each.wanted[0].role == "text" and not each.wanted[0].as_is):
        yield from _read(window, models)


def label(texts: Sequence[str], config: BankConfig, models: Models) -> list[Statement]:
    """Label texts that a person vouches for. Each becomes one statement, word for word."""
    found = _classified(texts, (), models)
    topics = choose_topics(texts, found, config.topics, models)
    return [
        statement_of(text, kept_label(each), topic, config)
        for text, each, topic in zip(texts, found, topics, strict=True)
    ]


def _classified(texts: Sequence[str], before: Sequence[str], models: Models) -> list[Classification]:
    model = models.extractor.get() if texts else None
    return model.classify(texts, "note", before) if model else [PLAIN_FACT] * len(texts)


def _read(window: Window, models: Models) -> Iterator[tuple[Passage, Segment]]:
    source, wanted = Joined(window.passages, window.config), {passage.key for passage in window.wanted}
    injected = [block for block in blocks(source.text) if block.kind in INJECTED]
    placed = [
        (each.start, Segment(sentence=each.text, label=each.kind, why=BLOCK_REASONS[each.kind])) for each in injected
    ]
    sentences = []
    for each in _outline(source, blanked(source.text, injected), window.config):
        if not isinstance(each, _Sentence):
            placed.append(
                (each[0], Segment(sentence=source.quote(each).words, label="heading", why=MEANINGS["heading"].why))
            )
        elif source.passage_at(each.span[0]).key in wanted:
            sentences.append(each)
    found = _classified([each.text for each in sentences], [each.before for each in sentences], models)
    placed += _statements(sentences, found, window.config, models)
    return ((source.passage_at(start), segment) for start, segment in sorted(placed, key=lambda each: each[0]))


def _outline(source: Joined, text: str, config: BankConfig) -> Iterator[_Sentence | Span]:
    """The sentences, and the spans of the headings, which are no memories themselves."""
    lines = markdown.lines(text)
    above: list[tuple[Line, Span]] = []
    columns: list[str] = []
    for line, following in zip(lines, [*lines[1:], None], strict=False):
        above = [(each, span) for each, span in above if _is_under(line, each)]
        headings, longest = tuple(span for _, span in above), LONGEST - len(source.passages[0].speaker)
        if line.kind in ("header", "row"):
            cells = [plain(text[slice(*cell)]) for cell in markdown.cells(text, line)]
            columns = cells if line.kind == "header" else columns
            named = "; ".join(
                wording.about(name, cell)
                for name, cell in zip([*columns, *[""] * len(cells)], cells, strict=False)
                if cell
            )
            if line.kind == "header" or len(named) <= longest:
                span = line.start, line.end
                yield span if line.kind == "header" else _Sentence(source, config, span, named, line, headings, "")
                continue
        spans = [(line.start + a, line.start + b) for a, b in _spans(text[line.start : line.end], line, longest)]
        if line.kind == "heading" or (following and _introduces(text, line, following)):
            above.append((line, (line.start, line.end) if line.kind == "heading" else spans[-1]))
            spans = [] if line.kind == "heading" else spans if _is_statement(text, line) else spans[:-1]
            yield from [above[-1][1]] if above[-1][1] not in spans else []
        texts = [text[slice(*span)] if line.kind == "code" else plain(text[slice(*span)]) for span in spans]
        for span, words, before in zip(spans, texts, ["", *texts], strict=False):
            yield _Sentence(source, config, span, words, line, headings, before)


def _spans(words: str, line: Line, longest: int) -> list[Span]:
    if line.kind == "code" and len(words) <= longest:
        return [(0, len(words))]
    return sentence_spans(words if line.kind == "code" else words.replace("\n", " "), longest)


def _introduces(text: str, line: Line, following: Line) -> bool:
    """Whether `line` is a heading for `following`: it ends in a colon before a list or block, or has nested items."""
    if line.kind == "item" and following.kind == "item":
        return following.level > line.level
    is_open = text[line.start : line.end].rstrip("*").endswith((":", "："))
    return is_open and line.kind != "code" and following.kind not in ("paragraph", "heading")


def _is_statement(text: str, line: Line) -> bool:
    """Whether a line that introduces others is also a statement itself. "Dentist" and "Spares:" are not."""
    words = text[line.start : line.end]
    return not words.endswith((":", "：", "*")) and len(tokens(words)) > LONGEST_TITLE


def _is_under(line: Line, heading: Line) -> bool:
    if heading.kind == "heading":
        return line.kind != "heading" or line.level > heading.level
    return line.kind not in ("paragraph", "heading") and (line.kind != "item" or line.level > heading.level)


def _statements(
    sentences: list[_Sentence], found: list[Classification], config: BankConfig, models: Models
) -> Iterator[tuple[int, Segment]]:
    texts = [each.text for each in sentences]
    labels = map(partial(_label, models=models), sentences, found, steering(texts, config, models))
    read = zip(sentences, found, labels, choose_topics(texts, found, config.topics, models), strict=True)
    for _, line in groupby(read, lambda each: each[0].line):
        held: list[tuple[_Sentence, _Sentence | None, str, Classification, str]] = []
        subject = None
        for sentence, each, name, topic in line:
            # With no model to ask, a line is kept together.
            elliptical = bool(held) and (each.elliptical >= MANIFEST.elliptical or each is PLAIN_FACT)
            if elliptical and _fits(held[-1][0], sentence) and _lifetime(held[-1][2]) == _lifetime(name):
                first = held[-1][0]
                span = first.span[0], sentence.span[1]
                held[-1] = replace(first, span=span, text=plain(first.source.text[slice(*span)])), *held[-1][1:]
            else:
                held.append((sentence, subject if elliptical else None, name, each, topic))
                subject = subject if elliptical else sentence
        yield from ((each[0].span[0], _segment(*each)) for each in held)


def _label(sentence: _Sentence, found: Classification, steer: bool | None, models: Models) -> str:
    """Label a sentence of a note. What a conversation would drop expires instead, unless it is under a heading.

    Under a heading, a step of work is a line of a manual.
    """
    steps = (*_PASSING_STEPS, "ask") if sentence.text.endswith(("?", "？")) else _PASSING_STEPS
    if steer is not None:
        return kept_label(found) if steer else found.likeliest(steps)
    is_step = not sentence.headings and found.share(steps) > SURE_OF_STEP and not _looks_lasting(sentence.text, models)
    return found.likeliest(steps) if is_step else kept_label(found)


def _looks_lasting(text: str, models: Models) -> bool:
    """Whether the classifier of stored memories, which `clean` also uses, finds the text lasting."""
    return (
        bool(models.backbone.get()) and worth.lasting(worth.classify([text], models)[0]) >= MANIFEST.stored["lasting"]
    )


def _lifetime(name: str) -> str:
    return MEANINGS[name].stage.replace("decision", "knowledge")


def _fits(held: _Sentence, sentence: _Sentence) -> bool:
    is_near = held.source.passage_at(held.span[0]) is held.source.passage_at(sentence.span[1] - 1)
    return is_near and sentence.span[1] - held.span[0] <= LONGEST - LONGEST_HEADING


def _segment(sentence: _Sentence, subject: _Sentence | None, name: str, found: Classification, topic: str) -> Segment:
    source = sentence.source
    quotes: list[Quote] = [source.quote(span) for span in sentence.headings]
    heading = " / ".join(plain(quote.words).rstrip(":：.。 ") for quote in quotes)[-LONGEST_HEADING:]
    whole = wording.one_after_another(subject.text if subject else "", sentence.text)
    wordings = [wording.about(heading, whole), whole, wording.about(heading, sentence.text), sentence.text]
    text = wording.standing_alone(wordings, source.passage_at(sentence.span[0]))
    quotes += [source.quote(subject.span)] if subject else []
    statement = replace(statement_of(text, name, topic, sentence.config), quotes=tuple(quotes), changes=found.is_change)
    return Segment(
        sentence=source.quote(sentence.span).words,
        label=name,
        why=MEANINGS[name].why,
        confidence=found.labels[name],
        statement=statement,
    )
