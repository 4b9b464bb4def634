"""Dates in English and Chinese text: find them, and pin the relative ones to the day they were said."""

from .anchors import anchor_dates, without_anchors
from .mentions import DateMention, find_dates, last_moment

__all__ = ["DateMention", "anchor_dates", "find_dates", "last_moment", "without_anchors"]
