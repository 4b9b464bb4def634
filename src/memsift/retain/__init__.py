"""The write path: store the source, then sift, label, reconcile and consolidate."""
