"""What a browser's request says: its address, its form and its cookies."""

import hmac
import re
from dataclasses import dataclass, field
from typing import cast
from urllib.parse import parse_qsl, quote, urlencode

from litestar.types import HTTPScope, Receive, Scope

from ...domain import limits
from ...domain.errors import Forbidden, Invalid
from ..http import requests
from ..http.responses import Header

_LOCAL_PATH = re.compile(r"/(?![/\\])[!-~]*")
_PORT = re.compile(r":(\d{1,5})$")


def local(address: str | None) -> str:
    """An address to go on to, unless it leads off this site."""
    return address if address and _LOCAL_PATH.fullmatch(address) else "/"


def form_token(secret: str) -> str:
    """What a form carries to show that it came from a page of the browser that holds this cookie."""
    return hmac.new(secret.encode(), b"form", "sha256").hexdigest()


@dataclass
class Browser:
    scope: Scope
    receive: Receive
    headers: requests.Headers
    query: dict[str, str] = field(default_factory=dict[str, str])
    pairs: list[tuple[str, str]] = field(default_factory=list[tuple[str, str]])
    """The form's fields, in order."""

    @property
    def posts(self) -> bool:
        return cast(HTTPScope, self.scope)["method"] == "POST"

    @property
    def by_script(self) -> bool:
        return b"x-callboard-script" in self.headers

    @property
    def wants_page(self) -> bool:
        return self.by_script or "text/html" in self._header(b"accept")

    @property
    def form(self) -> dict[str, str]:
        return dict(self.pairs)

    @property
    def secure(self) -> bool:
        return self._header(b"x-forwarded-proto").partition(",")[0].strip().lower() == "https"

    @property
    def origin(self) -> str:
        return f"{'https' if self.secure else 'http'}://{self._header(b'host')}"

    def all(self, name: str) -> list[str]:
        return [value for each, value in self.pairs if each == name]

    def address(self, path: str | None = None, /, **changes: object) -> str:
        """This request's address, with some parameters changed; None removes one."""
        query = urlencode({name: value for name, value in (self.query | changes).items() if value is not None})
        return quote(path or self.scope["path"]) + (f"?{query}" if query else "")

    def read_query(self) -> None:
        self.query = {name: value for name, value in requests.query(self.scope) if value}

    async def read_form(self, limit: int = limits.REQUEST_BYTES) -> None:
        if self._header(b"sec-fetch-site") not in ("", "same-origin", "none"):
            raise Forbidden("This form was sent from another site, so nothing was changed.")
        body = await requests.body(self.headers, self.receive, limit)
        try:
            pairs = parse_qsl(body.decode(), keep_blank_values=True, errors="strict", max_num_fields=3 * limits.BATCH)
        except ValueError:
            raise Invalid("The form must be UTF-8, with at most 3,000 fields.") from None
        # Browsers send every line break as CRLF.
        self.pairs = [(name, value.replace("\r\n", "\n")) for name, value in pairs]

    def check_form_token(self, secret: str) -> None:
        if not secret or not hmac.compare_digest(self.form.get("csrf", "").encode(), form_token(secret).encode()):
            raise Forbidden("This form is out of date or from another site, so nothing was changed. Reload the page.")

    def cookie(self, purpose: str) -> str:
        pairs = (each.strip().partition("=") for each in self._header(b"cookie").split(";"))
        return next((value for name, _, value in pairs if name == self._cookie_name(purpose)), "")

    def set_cookie(self, purpose: str, value: str, seconds: int) -> Header:
        cookie = f"{self._cookie_name(purpose)}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Strict"
        return b"set-cookie", (cookie + "; Secure" * self.secure).encode()

    def _cookie_name(self, purpose: str) -> str:
        # Cookies ignore the port, so two boards on one host would log each other out.
        port = _PORT.search(self._header(b"host"))
        return f"callboard_{purpose}" + (f"_{port[1]}" if port else "")

    def _header(self, name: bytes) -> str:
        return self.headers.get(name, b"").decode("latin-1")
