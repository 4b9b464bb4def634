"""Searching a bank that is too large for memory, through PostgreSQL's own indexes.

Each such bank has a table of entries, with an HNSW index on their vectors and a GIN index on their hashed words and
facets. It holds no text, follows the bank's revision, and can be dropped and made again at any time.
"""
