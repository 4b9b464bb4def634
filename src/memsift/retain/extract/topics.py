"""Choosing one of a bank's topics for a statement."""

from collections.abc import Sequence

from memsift.domain.labels import OTHER, Topic
from memsift.models.extractor import Classification
from memsift.models.registry import Models
from memsift.models.tagger import TOPICS

LEAST_SIMILARITY = 0.2
# The similarity that full confidence of the topic head counts as: more than a bare name, less than a close example.
LEARNED = 0.35


def choose_topics(
    texts: Sequence[str], classified: Sequence[Classification], topics: Sequence[Topic], models: Models
) -> list[str]:
    names = [topic.value for topic in topics if topic.value != OTHER]
    scores = [{name: LEARNED * each.topics.get(name.casefold(), 0) for name in names} for each in classified]
    clues = [(topic.value, clue) for topic in topics for clue in _clues(topic)]
    if not clues and set(TOPICS) <= {topic.value for topic in topics}:
        return [max(TOPICS, key=each.topics.__getitem__) for each in classified]
    if clues and texts and (encoder := models.backbone.get()):
        for score, row in zip(scores, encoder.cosines(texts, [clue for _, clue in clues]).tolist(), strict=True):
            for (name, _), alike in zip(clues, row, strict=True):
                score[name] = max(score.get(name, 0), alike)
    floor = {OTHER: LEAST_SIMILARITY}
    return [max([*floor.items(), *score.items()], key=lambda item: item[1])[0] for score in scores]


def _clues(topic: Topic) -> list[str]:
    """The texts that a topic is recognised by. A default topic's name is not one, since the head has learned it."""
    name = topic.value.replace("_", " ").replace("-", " ")
    described = [f"{name}: {topic.description}"] if topic.description else []
    return [*([] if topic.value.casefold() in TOPICS else [name]), *described, *topic.examples]
