"""Where the server listens, and the address in its links. A link is a password, so off this machine it needs TLS."""

import ipaddress
import socket
import ssl
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from grader.errors import GraderError

_BACKLOG = 2048  # connections that may wait to be accepted


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    url: str | None = None
    cert: Path | None = None
    key: Path | None = None

    def __post_init__(self) -> None:
        if self.key and not self.cert:
            raise GraderError("--key: give the certificate too, with --cert.")
        if self.url:
            self._check_url(self.url)
        if not _is_loopback(self.host):
            if not self.cert and not (self.url or "").startswith("https://"):
                raise GraderError(
                    f"--host {self.host}: links and exams would cross the network unencrypted. Give --cert and --key "
                    "for TLS or, behind a proxy that has TLS, its address as --url https://..."
                )
            if not self.url and self.host in ("", "0.0.0.0", "::"):
                raise GraderError(f"--host {self.host}: give the address that students will use, as --url https://...")
        if self.cert:
            try:
                ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(self.cert, self.key, password="")
            except OSError as error:
                raise GraderError(
                    f"--cert {self.cert}: {error.strerror}. Give a certificate and its own key, in PEM files and "
                    "with no passphrase."
                ) from None

    @property
    def is_public(self) -> bool:
        return not _is_loopback(self.host) or not _is_loopback(urlsplit(self.url or "//localhost").hostname or "")

    @property
    def trusts_proxy(self) -> bool:
        """Other machines can reach a port without TLS, so each request must say that it came through the proxy."""
        return not self.cert and not _is_loopback(self.host)

    def listen(self) -> socket.socket:
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            listener = socket.create_server((self.host, self.port), family=family, backlog=_BACKLOG)
        except (OSError, OverflowError) as error:
            raise GraderError(f"--host {self.host} --port {self.port}: {error}. Choose another.") from None
        # Connections inherit this. Without it, the body of each reply waits 40 ms behind its headers.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener

    def public_url(self, port: int) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return self.url.rstrip("/") if self.url else f"{'https' if self.cert else 'http'}://{host}:{port}"

    def _check_url(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            is_plain = url.isascii() and not any(letter in url for letter in " ?#@%") and parts.port != 0
        except ValueError:
            is_plain = False
        if not is_plain or not url.startswith(("http://", "https://")) or not parts.hostname:
            raise GraderError(f"--url {url}: give an address such as https://exams.example.edu.")
        if parts.scheme == "http" and (self.cert or not _is_loopback(parts.hostname)):
            raise GraderError(f"--url {url}: links would be sent without TLS. Give an https:// address.")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
