"""Sending what is due."""

from memsift.services import Services


def deliver_due(services: Services) -> bool:
    return False
