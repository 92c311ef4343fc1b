"""Talks to Bugzilla.  The server is asked what it already has, so a rerun sends nothing twice."""

import base64
import contextlib
import io
import ipaddress
from collections.abc import Iterator
from urllib.parse import quote_plus, urlsplit

import bugzilla
import requests

from interestingness.core.errors import UserError
from reducer.report.parcel import Attachment, Parcel, make_visible

_KEY_ADVICE = (
    "Make a key under Preferences, API Keys; put it in BUGZILLA_API_KEY, or as api_key under [{host}] in "
    "~/.config/python-bugzilla/bugzillarc."
)
_RERUN_ADVICE = "Run the same command again: what has arrived is not sent twice."
_NO_SUCH_OBJECT, _BAD_BUG_NUMBER, _NO_SUCH_BUG, _ACCESS_DENIED, _TOO_LARGE = 51, 100, 101, 102, 600
_BAD_CREDENTIALS = (300, 301, 306, 307, 410)


def endpoint(url: str) -> str:
    """The REST address of the Bugzilla at `url`."""
    try:
        parts = urlsplit(url if "://" in url else f"https://{url}")
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or parts.query or "@" in parts.netloc:
        raise UserError("the address of a Bugzilla must look like https://gcc.gnu.org/bugzilla")
    if parts.scheme == "http" and not _is_loopback(str(parts.hostname)):
        raise UserError(f"{parts.netloc} would get your key unencrypted; use https://")
    path = parts.path.rstrip("/").removesuffix("/xmlrpc.cgi")
    path += "" if path.endswith(("/rest", "/rest.cgi")) else "/rest.cgi"
    return f"{parts.scheme}://{parts.netloc}{path}/"


class Server:
    """Every failure is a `UserError` whose message holds no secret."""

    def __init__(self, url: str, key: str | None) -> None:
        self._url = endpoint(url)
        self._host = urlsplit(self._url).netloc
        with self._explained("read bugzillarc"):
            self._client = bugzilla.Bugzilla(None, api_key=key, force_rest=True)
            self._client.url = self._url
            self._client.readconfig(overwrite=False)
        if not (self._client.api_key or self._client.password):
            raise UserError(f"there is no API key for {self._host}. {_KEY_ADVICE.format(host=self._host)}")
        with self._explained("connect"):
            self._client.connect(self._url)

    def page(self, bug: int) -> str:
        return f"{self._url.rsplit('/', 2)[0]}/show_bug.cgi?id={bug}"

    def find_filed(self, parcel: Parcel) -> int | None:
        """The bug that an earlier run filed for this very report."""
        with self._explained("search for an earlier filing"):
            query = {"product": parcel.product, "summary": parcel.summary, "include_fields": ["id"]}
            for bug in self._client.query(query):
                comments = self._client.get_comments([bug.id])["bugs"][str(bug.id)]["comments"]
                if comments and comments[0]["text"].split() == parcel.description.split():
                    return int(bug.id)
        return None

    def file(self, parcel: Parcel) -> int:
        fields = {**parcel.list_fields(), "description": parcel.description}
        with self._explained("file the bug"):
            try:
                return int(self._client.createbug(fields).id)
            except bugzilla.BugzillaError as error:
                # Bugzilla knows releases only, not every snapshot or vendor's build.
                if error.code != _NO_SUCH_OBJECT or "version" not in str(error).lower():
                    raise
                return int(self._client.createbug({**fields, "version": "unknown"}).id)

    def attached(self, bug: int) -> set[tuple[str, bytes]]:
        with self._explained(f"read bug {bug}", bug):
            listed = self._client.get_attachments([bug], None)["bugs"].get(str(bug), [])
            return {
                (each["file_name"], base64.b64decode(each.get("data") or ""))
                for each in listed
                if not each.get("is_obsolete")
            }

    def attach(self, bug: int, attachment: Attachment, comment: str = "") -> None:
        with self._explained(f"attach {attachment.name}", bug):
            self._client.attachfile(
                bug,
                io.BytesIO(attachment.data),
                attachment.description,
                file_name=attachment.name,
                content_type="text/plain",
                **({"comment": comment} if comment else {}),
            )

    @contextlib.contextmanager
    def _explained(self, action: str, bug: int | None = None) -> Iterator[None]:
        try:
            yield
        # The library's errors quote addresses and lines of bugzillarc, which hold the key: none may escape.
        except Exception as error:
            raise UserError(f"cannot {action}: {self._explain(error, bug)}") from None

    def _explain(self, error: Exception, bug: int | None) -> str:
        response = getattr(error, "response", None)
        code, message = getattr(error, "code", None), str(error)
        if response is not None:
            with contextlib.suppress(ValueError, KeyError, TypeError):
                code, message = response.json()["code"], response.json()["message"]
        if code in _BAD_CREDENTIALS:
            return f"{self._host} did not accept your key. {_KEY_ADVICE.format(host=self._host)}"
        if code in (_BAD_BUG_NUMBER, _NO_SUCH_BUG):
            return f"{self._host} has no bug {bug}"
        if code == _ACCESS_DENIED:
            return f"your account on {self._host} may not see bug {bug}"
        if code == _TOO_LARGE or (response is not None and response.status_code == 413):
            return f"it is too large for {self._host}; reduce it further"
        if code is not None or isinstance(error, bugzilla.BugzillaError):
            return f"{self._host} says: {self._hide_secrets(message)}"
        if response is not None:
            return f"{self._host} answered with HTTP status {response.status_code}. {_RERUN_ADVICE}"
        if isinstance(error, requests.exceptions.SSLError):
            return f"the TLS certificate of {self._host} could not be verified"
        if isinstance(error, requests.RequestException):
            return f"the connection to {self._host} failed or was dropped. {_RERUN_ADVICE}"
        if type(error).__module__ == "configparser":
            return "it is not a valid INI file"
        return f"the answer from {self._url} is not that of Bugzilla's REST interface"

    def _hide_secrets(self, message: str) -> str:
        for secret in filter(None, (self._client.api_key, self._client.password)):
            message = message.replace(secret, "***").replace(quote_plus(secret), "***")
        return make_visible(" ".join(message.split()))


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
