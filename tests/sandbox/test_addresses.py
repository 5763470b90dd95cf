"""The address rule, as pure functions. Nothing here connects to anything."""

import pytest

from sandbox.addresses import Host, is_source, listed, may_dial


@pytest.mark.parametrize(
    ("host", "allowed"),
    [
        ("packages.example:443", True),
        ("PACKAGES.example.:80", True),
        ("packages.example:22", False),
        ("packages.example.evil.example:443", False),
        ("evilpackages.example:443", False),
        ("a.b.cdn.example:443", True),
        ("cdn.example:443", False),
        ("evilcdn.example:443", False),
        ("git.example:8443", True),
        ("git.example:443", False),
    ],
)
def test_a_host_must_be_listed_with_its_port(host, allowed):
    assert listed(Host.parse(host), ["packages.example", "*.cdn.example", "git.example:8443", "*"]) is allowed


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "10.0.0.5", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1", "0.0.0.0", "224.0.0.1"),
        *("::1", "::", "fe80::1", "fd00::1", "fec0::1", "::ffff:10.0.0.5", "64:ff9b::a00:5", "2002:a00:5::1"),
    ],
)
def test_an_address_that_is_not_public_must_be_listed_exactly(address):
    written = f"[{address}]" if ":" in address else address
    assert not may_dial(address, 443, ["packages.example", written, f"{written}:8443"])
    assert may_dial(address, 443, [f"{written}:443"])


def test_a_public_address_needs_no_entry_of_its_own():
    assert may_dial("93.184.216.34", 443, [])
    assert may_dial("2606:2800:220:1::1", 443, [])


def test_a_source_host_without_a_port_means_any():
    assert is_source(Host("git.example", 8443), ["git.example"])
    assert not is_source(Host("git.example", 8443), ["git.example:443", "example"])


@pytest.mark.parametrize(
    "text", ["", "*", "a b", "a:0", "a:99999", "a@b", "https://a", "a/b", "a\n.b", "[::g]", "é.fr"]
)
def test_what_is_no_host_is_refused(text):
    with pytest.raises(ValueError, match="is not a host"):
        Host.parse(text)
