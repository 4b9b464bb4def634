"""The figures and names that a merge must not lose."""

from datetime import UTC, datetime

import pytest

from memsift.text.dates import anchor_dates
from memsift.text.details import has_details_beyond


@pytest.mark.parametrize("text", ["上周换了数据库", "昨天换了数据库", "we moved the database last week"])
def test_a_date_that_was_added_is_no_detail(text):
    anchored = anchor_dates(text, datetime(2026, 3, 11, tzinfo=UTC))

    assert "2026-03" in anchored
    assert not has_details_beyond(anchored, text)
    assert has_details_beyond(f"{text} 16", anchored)
