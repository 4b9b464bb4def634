"""The tagger's precision and recall on held-out sessions: `python -m training.tagger_report SPLIT`."""

import sys
from collections import Counter
from collections.abc import Iterator

from memsift.models.extractor import ExtractorModel
from memsift.models.manifest import MANIFEST
from memsift.models.registry import Models
from memsift.models.tagger import Context, Tags
from memsift.retain.extract.claims import CLAIMED, spans_of
from memsift.settings import Settings
from memsift.text.options import picks
from memsift.text.prose import read_prose
from training import sessions
from training.tagger_examples import labelled_sessions, tokens_of

GROUPS = {
    "worth keeping": ("user", CLAIMED, MANIFEST.keep["user"]),
    "a problem": ("user", ("problem",), MANIFEST.outcome),
    "it worked": ("user", ("worked",), MANIFEST.outcome),
    "it failed": ("user", ("failed",), MANIFEST.outcome),
    "a cause or a fix": ("assistant", ("cause", "fix"), MANIFEST.outcome),
}


def tagged(model: ExtractorModel, session: list[sessions.Message]) -> Iterator[tuple[sessions.Message, Tags]]:
    """The assistant is read only once there is a problem, as it is in use."""
    before, last, known = [], read_prose(""), {"frame": [], "problem": []}
    for message in (message for message in session if message.role in ("user", "assistant")):
        prose = read_prose(message.text, by_assistant=message.role == "assistant")
        tokens = tokens_of(model.base, prose)
        if message.role == "user":
            yield message, model.tagger.tag(tokens, "user", Context(before, known["frame"], picks(prose, last)))
        elif known["problem"]:
            yield message, model.tagger.tag(tokens, "assistant", Context(known["problem"]))
        known |= {label.name: model.base.tokenize(label.claim) for label in message.labels}
        before, last = tokens.ids.tolist(), prose


def main() -> None:
    model, counts = Models(Settings.load()).extractor.require(), Counter()
    for message, tags in (each for session in labelled_sessions(sys.argv[1]) for each in tagged(model, session)):
        prose = read_prose(message.text, by_assistant=message.role == "assistant")
        for name, (_, labels, least) in (each for each in GROUPS.items() if each[1][0] == message.role):
            wanted = [sessions.places(message.text, each.claim)[0] for each in message.labels if each.name in labels]
            found = [claim.span for claim in spans_of(tags, prose, labels, least, split=True)]
            for figure, ours, theirs in (("precision", found, wanted), ("recall", wanted, found)):
                counts.update((name, figure, any(a < d and c < b for c, d in theirs)) for a, b in ours)
    for name in GROUPS:
        shares = [(counts[name, figure, True], counts[name, figure, False]) for figure in ("precision", "recall")]
        print(name, *(f"{right / (right + wrong):.2f} of {right + wrong}" for right, wrong in shares), sep=" | ")


if __name__ == "__main__":
    main()
