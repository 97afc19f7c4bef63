"""Recognizing a server on this machine or on its own network. No name is looked up."""

import ipaddress
from urllib.parse import urlsplit

# Carrier-grade NAT, which Tailscale uses.
_SHARED = ipaddress.ip_network("100.64.0.0/10")
_PRIVATE_DOMAINS = (".local", ".lan", ".internal", ".home.arpa")


def is_loopback(url: str) -> bool:
    """Whether the server is on this machine, where a proxy cannot reach it.

    A server that listens on every interface prints 0.0.0.0 or :: as its address.
    """
    host = _host(url)
    if isinstance(host, str):
        return host == "localhost" or host.endswith(".localhost")
    return host.is_loopback or host.is_unspecified


def is_private(url: str) -> bool:
    """Whether the address is one that no hosted service has."""
    host = _host(url)
    if isinstance(host, str):
        return is_loopback(url) or "." not in host or host.endswith(_PRIVATE_DOMAINS)
    return host.is_private or host in _SHARED


def _host(url: str) -> str | ipaddress.IPv4Address | ipaddress.IPv6Address:
    name = (urlsplit(url).hostname or "").removesuffix(".")
    try:
        address = ipaddress.ip_address(name)
    except ValueError:
        return name
    return getattr(address, "ipv4_mapped", None) or address
