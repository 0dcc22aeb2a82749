"""Reads the file of `--fetch`: the repositories that the operator allows."""

import re
from pathlib import Path

from patchwarden import strict_json
from patchwarden.audit.upstreams.listing import SCHEMA_VERSION
from patchwarden.errors import InputError
from patchwarden.findings import Note
from patchwarden.limits.audit import UPSTREAMS_BYTES

FAILED = "fetch_failed"
UNREADABLE = "upstreams_unreadable"
PROTOCOLS = ("https", "http", "git", "ssh", "file")

_URL = re.compile(
    rf"(?:(?:{'|'.join(PROTOCOLS)})://(?:[^/@]*@)?(?!-)|\w[\w.-]*@\w[\w.-]*:(?!:)|/).+"
)
_PASSWORD = re.compile(r"(https?://)[^/\s]*@")


def read_fetch_list(path: Path) -> tuple[list[str], list[Note]]:
    """The URLs, and a note for each entry that is left out, or for a file that cannot be read."""
    what = f"the upstreams file {path}"
    try:
        value = strict_json.load(path, limit=UPSTREAMS_BYTES, what="the upstreams file")
        if isinstance(value, dict) and "schema_version" in value:
            strict_json.require_version(value, SCHEMA_VERSION, what=what)
        entries = value.get("upstreams") if isinstance(value, dict) else value
        if not isinstance(entries, list):
            raise InputError(f'{what} has no list "upstreams"; `patchwarden upstreams` writes one')
    except InputError as error:
        return [], [Note(UNREADABLE, str(error))]
    urls, notes = [], []
    for number, entry in enumerate(entries, 1):
        url = entry.get("url") if isinstance(entry, dict) else entry
        if not isinstance(url, str) or not url.strip():
            notes.append(Note(FAILED, f'{what}, entry {number}, has no "url"; add one'))
        elif _URL.fullmatch(url.strip()) and url.strip().isprintable():
            urls.append(url.strip())
        else:
            message = (
                f"{what}, entry {number}: {without_password(url)[:200]} is not fetched; "
                f"give a URL of one of the protocols {', '.join(PROTOCOLS)}"
            )
            notes.append(Note(FAILED, message))
    return list(dict.fromkeys(urls)), notes


def without_password(text: str) -> str:
    return _PASSWORD.sub(r"\1", text)
