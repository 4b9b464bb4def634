"""The read path: read the query, score every memory once, cut, and fill the budget."""
