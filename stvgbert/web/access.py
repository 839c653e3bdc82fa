"""Who may use the server."""

import hmac
import socket
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urlsplit

MIN_TOKEN_LENGTH = 16


@dataclass(frozen=True)
class Access:
    host: str = "127.0.0.1"
    """The address that the server listens on."""
    token: str | None = None
    names: tuple[str, ...] = ()
    """Other names by which clients reach the server, such as a proxy's."""

    def fault(self) -> str | None:
        """Why it would be unsafe to serve like this, and the remedy."""
        remedy = f"Set STVGBERT_TOKEN to {MIN_TOKEN_LENGTH} or more random letters and digits."
        if self.token is None:
            is_private = all(map(_is_loopback, (self.host, *self.names)))
            return None if is_private else f"other machines could reach this server. {remedy}"
        if len(self.token) < MIN_TOKEN_LENGTH:
            return f"it is short enough to guess. {remedy}"
        if not all("!" <= letter <= "~" for letter in self.token):
            return f"an HTTP header cannot carry it. {remedy}"
        return None

    def knows_host(self, header: str) -> bool:
        """Whether a `Host` header means this server.

        Any web site can point a name of its own at this machine, and its scripts could then read
        our answers. An address cannot be used in that way.
        """
        try:
            name = urlsplit(f"//{header}").hostname or ""
        except ValueError:
            return False
        known = [self.host, *self.names]
        if not _is_loopback(self.host):
            known += [socket.gethostname(), *([name] if _address(name) else [])]
        return bool(name) and (_is_loopback(name) or name in map(str.lower, known))

    def knows_origin(self, origin: str, host_header: str) -> bool:
        """Whether an `Origin` header means our own page, whose `Host` a proxy may have changed."""
        return origin.partition("://")[2].lower() in map(str.lower, (host_header, *self.names))

    def admits(self, token: str) -> bool:
        return self.token is None or hmac.compare_digest(token.encode(), self.token.encode())


def _is_loopback(name: str) -> bool:
    address = _address(name)
    return address.is_loopback if address else name.lower() == "localhost"


def _address(name: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(name)
    except ValueError:
        return None
