"""All storage and all SQL. What only SQLite needs is in `sqlite`."""
