"""All that is particular to PostgreSQL. Its modules need the `postgres` extra, and are imported only when used."""
