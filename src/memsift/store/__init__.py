"""All storage and all SQL. What only one database needs is in `sqlite` or `postgres`."""
