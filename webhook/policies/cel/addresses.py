"""Kubernetes' functions for addresses and URLs. Each value is its text as bytes, so `string()` works."""

import re
from ipaddress import IPv4Address, IPv4Interface, IPv6Address, IPv6Interface, ip_address, ip_interface
from urllib.parse import SplitResult, parse_qs, quote, urlsplit

from webhook.policies.cel.overloads import Overload, succeeds

_PLAIN_HOST = re.compile(r"([\w.~:-]*@)?([\w.-]*|\[[0-9a-fA-F:]+\])(:[0-9]*)?", re.ASCII)
_BAD_ESCAPE = re.compile("%(?![0-9a-fA-F]{2})")


def _ip(written: str | bytes) -> IPv4Address | IPv6Address:
    text = written if isinstance(written, str) else written.decode()
    address = ip_address(text)
    if "%" in text or (isinstance(address, IPv6Address) and address.ipv4_mapped):
        raise ValueError("zones and IPv4-mapped addresses are not allowed")
    return address


def _cidr(written: str | bytes) -> IPv4Interface | IPv6Interface:
    address, _, length = (written if isinstance(written, str) else written.decode()).partition("/")
    if not re.fullmatch("0|[1-9][0-9]*", length):
        raise ValueError("it has no prefix length")
    return ip_interface(f"{_ip(address)}/{length}")


def _contains(outer: bytes, inner: str | bytes) -> bool:
    network, other = _cidr(outer).network, _cidr(inner).network
    return other.prefixlen >= network.prefixlen and other.network_address in network


def _is_global_unicast(written: bytes) -> bool:
    ip = _ip(written)
    is_broadcast = ip.packed == b"\xff" * 4
    return not (ip.is_unspecified or ip.is_loopback or ip.is_multicast or ip.is_link_local or is_broadcast)


def _is_link_local_multicast(written: bytes) -> bool:
    ip = _ip(written)
    return ip.is_multicast and (ip.packed[:3] == b"\xe0\0\0" if ip.version == 4 else ip.packed[1] & 15 == 2)


def _url(written: str) -> bytes:
    if not re.match("/|[a-zA-Z][a-zA-Z0-9+.-]*:", written) or re.search("[\0-\x1f\x7f]", written):
        raise ValueError("it is neither an absolute URL nor an absolute path")
    parts = urlsplit(written)
    is_odd = _BAD_ESCAPE.search(written) or ";" in parts.query or ("#" in written and not parts.path)
    if is_odd or not _PLAIN_HOST.fullmatch(parts.netloc):
        raise NotImplementedError("Go and Python may read this URL differently")
    return written.encode()


def _parts(url: bytes) -> SplitResult:
    return urlsplit(url.decode())


def _host(url: bytes) -> str:
    return _parts(url).netloc.rpartition("@")[2]


def _port(url: bytes) -> str:
    return _host(url).rpartition("]")[2].partition(":")[2]


def _escaped_path(url: bytes) -> str:
    path = _parts(url).path
    return quote(path, safe="/%$&+,:;=@!'()*[]") if path.startswith("/") else ""


OVERLOADS = [
    Overload("ip", "string", "bytes", lambda text: str(_ip(text)).encode()),
    Overload("isIP", "string", "bool", succeeds(_ip)),
    Overload("ip.isCanonical", "string", "bool", lambda text: str(_ip(text)) == text),
    Overload(".family", "bytes", "int", lambda ip: _ip(ip).version),
    Overload(".isUnspecified", "bytes", "bool", lambda ip: _ip(ip).is_unspecified),
    Overload(".isLoopback", "bytes", "bool", lambda ip: _ip(ip).is_loopback),
    Overload(".isLinkLocalUnicast", "bytes", "bool", lambda ip: _ip(ip).is_link_local),
    Overload(".isLinkLocalMulticast", "bytes", "bool", _is_link_local_multicast),
    Overload(".isGlobalUnicast", "bytes", "bool", _is_global_unicast),
    Overload("cidr", "string", "bytes", lambda text: str(_cidr(text)).encode()),
    Overload("isCIDR", "string", "bool", succeeds(_cidr)),
    Overload(".containsIP", "bytes bytes|string", "bool", lambda cidr, ip: _ip(ip) in _cidr(cidr).network),
    Overload(".containsCIDR", "bytes bytes|string", "bool", _contains),
    Overload(".ip", "bytes", "bytes", lambda cidr: str(_cidr(cidr).ip).encode()),
    Overload(".masked", "bytes", "bytes", lambda cidr: str(_cidr(cidr).network).encode()),
    Overload(".prefixLength", "bytes", "int", lambda cidr: _cidr(cidr).network.prefixlen),
    Overload("url", "string", "bytes", _url),
    Overload("isURL", "string", "bool", succeeds(_url)),
    Overload(".getScheme", "bytes", "string", lambda url: _parts(url).scheme),
    Overload(".getHost", "bytes", "string", _host),
    Overload(".getHostname", "bytes", "string", lambda url: re.sub(":[0-9]*$", "", _host(url)).strip("[]")),
    Overload(".getPort", "bytes", "string", _port),
    Overload(".getEscapedPath", "bytes", "string", _escaped_path),
    Overload(".getQuery", "bytes", "map", lambda url: parse_qs(_parts(url).query, keep_blank_values=True)),
]
