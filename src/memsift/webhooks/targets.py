"""Which addresses a webhook may be sent to. This keeps webhooks out of the server's private network (SSRF)."""

import socket
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from memsift.domain.errors import InvalidError

Address = IPv4Address | IPv6Address
_NAT64 = ip_network("64:ff9b::/96")
_NOT_PUBLIC = [ip_network("192.0.0.0/24"), ip_network("fec0::/10")]  # Some versions of Python call these global.


def check_host(host: str, allowed: Sequence[str]) -> None:
    """Refuse a forbidden IP literal. A host name is checked at each delivery instead, when it is resolved."""
    if address := _literal(host):
        permitted(host, [str(address)], allowed)


def resolve(host: str, allowed: Sequence[str]) -> list[str]:
    """A host's permitted addresses. Connect to these, never to the name, which may resolve differently next time."""
    found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return permitted(host, list(dict.fromkeys(str(entry[4][0]) for entry in found)), allowed)


def permitted(host: str, addresses: list[str], allowed: Sequence[str]) -> list[str]:
    """The host's addresses that are public or allowed. Raises if there are none."""
    if host.lower().rstrip(".") in (entry.lower().rstrip(".") for entry in allowed):
        return addresses
    if kept := [address for address in addresses if _is_permitted(_unwrapped(ip_address(address)), allowed)]:
        return kept
    raise InvalidError(f"url: {host} is not a public address; the operator can add it to MEMSIFT_WEBHOOK_ALLOWED_HOSTS")


def _is_permitted(address: Address, allowed: Sequence[str]) -> bool:
    for entry in allowed:
        with suppress(ValueError):  # The entry is a host name.
            if address in ip_network(entry, strict=False):
                return True
    special = address.is_multicast or address.is_reserved or any(address in network for network in _NOT_PUBLIC)
    return address.is_global and not special


def _unwrapped(address: Address) -> Address:
    """The IPv4 address embedded in an IPv6 address, if any, since that is the real destination."""
    if isinstance(address, IPv4Address):
        return address
    translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
    return next(each for each in (address.ipv4_mapped, address.sixtofour, translated, address) if each is not None)


def _literal(host: str) -> Address | None:
    with suppress(ValueError):
        return ip_address(host)
    with suppress(OSError):
        return IPv4Address(socket.inet_aton(host))  # The system also reads 127.1 and 2130706433 as addresses.
    return None
