"""Background work: the job table's worker, and the chores that it does between jobs."""
