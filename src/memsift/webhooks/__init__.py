"""Webhooks: notifying other programs of events in a bank."""
