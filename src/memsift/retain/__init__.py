"""The write path: store the source, then extract, label, reconcile and consolidate."""
