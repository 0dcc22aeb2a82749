"""A Redis broker: its address, and connecting to it. No message shows its password."""

import ipaddress
import os
import ssl
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from patchwarden.errors import CannotEvaluate, InputError

if TYPE_CHECKING:
    from celery import Celery

PASSWORD_VARIABLE = "PATCHWARDEN_BROKER_PASSWORD"

_TLS_FILES = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    database: int
    user: str = field(repr=False)
    password: str = field(repr=False)
    tls: dict[str, Any] | None

    @classmethod
    def parse(cls, url: str) -> Self:
        """A URL that is refused is never quoted: any part of it may be a misplaced password."""
        try:
            parts = urlsplit(url.strip())
            port = parts.port or 6379
            database = int(parts.path.removeprefix("/") or 0)
            options = dict(parse_qsl(parts.query, keep_blank_values=True))
            url.encode(), (parts.hostname or "").encode("idna")
        except ValueError:
            raise _bad_url() from None
        stray = "@" in parts.query or "#" in url
        if parts.scheme not in ("redis", "rediss") or not parts.hostname or database < 0 or stray:
            raise _bad_url()
        if options and parts.scheme == "redis":
            raise InputError("--broker takes options only with TLS; use rediss://")
        password = unquote(parts.password or "") or os.environ.get(PASSWORD_VARIABLE, "")
        tls = _tls_options(options) if parts.scheme == "rediss" else None
        return cls(parts.hostname, port, database, unquote(parts.username or ""), password, tls)

    def __str__(self) -> str:
        return self._url("")

    @property
    def warning(self) -> str | None:
        """Why others on the network could read jobs and forge results, if they could."""
        if _is_loopback(self.host) or (self.tls and self.tls["ssl_check_hostname"]):
            return None
        lack = "its certificate is not checked" if self.tls else "it is reached without TLS"
        return f"the network can read jobs and forge results on {self}: {lack}"

    def scrub(self, text: str) -> str:
        for secret in (self.password, quote(self.password, safe="")):
            text = text.replace(secret, "***") if secret else text
        return text

    def connect(self) -> "Celery":
        """A Celery application whose broker is known to answer."""
        if not (find_spec("celery") and find_spec("redis")):
            raise CannotEvaluate(
                "--broker needs Celery; run: pip install 'patchwarden[celery]'", code="no_celery"
            )
        from patchwarden.batch import celery_app  # only with the extra

        app = celery_app.create(self.celery_url, self.tls)
        try:
            app.backend.client.ping()
        except celery_app.LOGIN_ERROR:
            raise InputError(
                f"the broker {self} refused the login; give its password in "
                f"{PASSWORD_VARIABLE} or in the URL",
                code="broker_login",
            ) from None
        except celery_app.BROKER_ERRORS as error:
            cure = "check that it runs there, and whether it needs redis:// or rediss://"
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                cure = "use the name on its certificate, and name its issuer in ?ssl_ca_certs=FILE"
            raise self.unreachable(error, cure) from None
        return app

    def unreachable(self, error: Exception, cure: str) -> CannotEvaluate:
        return CannotEvaluate(
            f"cannot reach the broker {self} ({self.scrub(str(error))}); {cure}",
            code="broker_unreachable",
        )

    @property
    def celery_url(self) -> str:
        login = f"{quote(self.user, safe='')}:{quote(self.password, safe='')}@"
        return self._url(login if self.password else "")

    def _url(self, login: str) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'rediss' if self.tls else 'redis'}://{login}{host}:{self.port}/{self.database}"


def _tls_options(options: dict[str, str]) -> dict[str, Any]:
    """Celery's own URL options. The certificate and its name are checked unless told not to."""
    checks = options.pop("ssl_cert_reqs", "required").lower().removeprefix("cert_")
    if checks not in ("required", "none") or set(options) - set(_TLS_FILES):
        raise InputError(
            f"--broker takes only the options {', '.join(_TLS_FILES)} and ssl_cert_reqs=required"
        )
    for name, path in options.items():
        if not os.path.isfile(path) or not os.access(path, os.R_OK):
            raise InputError(f"cannot read the {name} file of --broker; check its path")
    mode = ssl.CERT_NONE if checks == "none" else ssl.CERT_REQUIRED
    return {**options, "ssl_cert_reqs": mode, "ssl_check_hostname": mode == ssl.CERT_REQUIRED}


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _bad_url() -> InputError:
    return InputError(
        "--broker must be redis://[:PASSWORD@]HOST[:PORT][/DB], or rediss:// for TLS; "
        f"percent-encode a password's punctuation, or put it in {PASSWORD_VARIABLE}"
    )
