"""The guard as a function of strings. Nothing here looks up a name or opens a connection."""

from ipaddress import IPv6Address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsift.domain.errors import InvalidError
from memsift.webhooks.targets import check_host, permitted

PRIVATE = ["0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12"]
PRIVATE += ["192.0.0.0/24", "192.168.0.0/16", "224.0.0.0/4", "240.0.0.0/4"]
PUBLIC = "93.184.215.14"


@given(st.sampled_from(PRIVATE).flatmap(lambda network: st.ip_addresses(network=network)))
def test_a_private_address_is_refused_in_every_spelling(address):
    number = int(address)
    in_six = [f"::ffff:{address}", f"64:ff9b::{address}", f"::{address}", IPv6Address(0x2002 << 112 | number << 80)]
    for spelling in (address, number, hex(number), *in_six):
        with pytest.raises(InvalidError):
            check_host(str(spelling), [])


@pytest.mark.parametrize("host", ["::", "::1", "fe80::1%eth0", "fd00::2", "fec0::1", "ff0e::1", "127.1", "0177.0.0.1"])
def test_other_private_forms_are_refused(host):
    with pytest.raises(InvalidError):
        check_host(host, ["receiver.internal", "10.0.0.0/8"])


def test_a_name_keeps_only_its_public_and_allowed_addresses():
    public = [PUBLIC, "2606:4700::1", f"64:ff9b::{PUBLIC}"]
    assert permitted("mixed.example", ["10.1.2.3", *public, "::1"], []) == public
    assert permitted("inside.example", ["10.1.2.3", "10.2.0.1"], ["10.1.0.0/16"]) == ["10.1.2.3"]
    assert permitted("Inside.Example.", ["10.2.0.1"], ["inside.example"]) == ["10.2.0.1"]
    with pytest.raises(InvalidError):
        permitted("not.inside.example", ["10.2.0.1"], ["inside.example"])
