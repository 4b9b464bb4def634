"""The local models, each behind a small interface. They propose; the use cases decide."""
