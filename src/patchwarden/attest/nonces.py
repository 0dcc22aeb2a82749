"""A durable record of nonces, issued and spent apart, in SQLite or in a JSON array.

A nonce is on disk before the call that records it returns, and a crash at any point leaves the old
record or the new. A store is never made or repaired on use: an empty one would accept a replay.
"""

import contextlib
import os
import re
import secrets
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, Self

from patchwarden import strict_json
from patchwarden.attest import lock_file
from patchwarden.errors import CannotEvaluate, InputError
from patchwarden.files import write_atomic
from patchwarden.limits.attest import JSON_STORE_BYTES, LOCK_SECONDS

_State = Literal["issued", "spent"]

_NONCE = re.compile(r"[A-Za-z0-9._:+/=-]{1,128}")
_APPLICATION_ID = int.from_bytes(b"PWns")
_VERSION = 1
_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {_VERSION};
CREATE TABLE nonces (
    nonce TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('issued', 'spent')),
    PRIMARY KEY (nonce, state)
) WITHOUT ROWID;
"""


def new_nonce() -> str:
    return secrets.token_hex(32)


class NonceStore:
    """Holds nothing open between calls, so threads and processes can share one."""

    def __init__(self, path: Path) -> None:
        self.path = Path(os.path.realpath(path))
        try:
            size = self.path.stat().st_size
        except OSError as error:
            raise self._malformed(f"cannot be read: {error.strerror}") from None
        if not size:
            raise self._malformed("is empty")
        self._is_sqlite = self._opens_as_sqlite()

    @classmethod
    def create(cls, path: Path) -> Self:
        """A new, empty SQLite store of mode 0600."""
        if os.path.lexists(path):
            raise InputError(f"{path} already exists; a nonce store is never overwritten")
        with contextlib.closing(sqlite3.connect(":memory:")) as database:
            database.executescript(_SCHEMA)
            write_atomic(path, database.serialize(), mode=0o600)
        return cls(path)

    def issue(self, nonce: str) -> bool:
        """Record the nonce as issued. False if it was issued or spent before."""
        return self._record(nonce, "issued", unless=("issued", "spent"))

    def spend(self, nonce: str) -> bool:
        """Record the nonce as spent. False if it was spent before."""
        return self._record(nonce, "spent", unless=("spent",))

    def check(self) -> None:
        """Raise if the store is malformed, newer than this release, or stays locked."""
        if self._is_sqlite:
            with self._transaction() as database:
                database.execute("SELECT state FROM nonces WHERE nonce = ''").fetchall()
        else:
            self._json_entries()

    def _record(self, nonce: str, state: _State, *, unless: tuple[_State, ...]) -> bool:
        if not _NONCE.fullmatch(nonce):
            raise InputError("a nonce is 1 to 128 characters from A-Za-z0-9._:+/=-")
        if self._is_sqlite:
            with self._transaction() as database:
                rows = database.execute("SELECT state FROM nonces WHERE nonce = ?", (nonce,))
                if any(known in unless for (known,) in rows.fetchall()):
                    return False
                database.execute("INSERT INTO nonces VALUES (?, ?)", (nonce, state))
            return True
        with self._json_lock():
            entries = self._json_entries()
            if any(_json_entry(nonce, known) in entries for known in unless):
                return False
            entries.append(_json_entry(nonce, state))
            write_atomic(self.path, strict_json.dumps(entries).encode(), mode=0o600)
        return True

    def _opens_as_sqlite(self) -> bool:
        """SQLite itself looks: closing a descriptor of ours would drop other threads' locks."""
        with contextlib.closing(self._connect(wait=0)) as database:
            try:
                database.execute("PRAGMA schema_version")
            except sqlite3.Error as error:
                return error.sqlite_errorcode != sqlite3.SQLITE_NOTADB
        return True

    def _connect(self, *, wait: float) -> sqlite3.Connection:
        try:
            uri = f"{self.path.as_uri()}?mode=rw"
            return sqlite3.connect(uri, uri=True, timeout=wait, isolation_level=None)
        except sqlite3.Error as error:
            raise self._malformed(f"cannot be opened: {error}") from None

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with contextlib.closing(self._connect(wait=LOCK_SECONDS)) as database:
                database.execute("PRAGMA synchronous = EXTRA")  # also syncs the journal's removal
                database.execute("BEGIN IMMEDIATE")
                self._check_format(database)
                yield database
                database.execute("COMMIT")
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
                raise self._locked() from None
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
                raise self._malformed(f"is damaged ({error})") from None
            raise self._unwritable(error) from None

    def _check_format(self, database: sqlite3.Connection) -> None:
        if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise self._malformed("is some other SQLite database")
        if self.path.stat().st_size % database.execute("PRAGMA page_size").fetchone()[0]:
            raise self._malformed("is cut short")  # SQLite would read the lost part as zeros
        version = {"version": database.execute("PRAGMA user_version").fetchone()[0]}
        what = f"the nonce store {self.path}"
        strict_json.require_version(version, _VERSION, what=what, key="version")

    def _json_entries(self) -> list[str]:
        try:
            entries = strict_json.load(self.path, limit=JSON_STORE_BYTES, what="the nonce store")
        except InputError as error:
            if error.code == "limit_exceeded":
                raise self._malformed(f"is past the limit of {JSON_STORE_BYTES:,} bytes") from None
            entries = None
        if not isinstance(entries, list) or not all(isinstance(each, str) for each in entries):
            raise self._malformed("is neither SQLite nor a JSON array of strings")
        return entries

    @contextlib.contextmanager
    def _json_lock(self) -> Iterator[None]:
        lock = Path(f"{self.path}.lock")
        try:
            with lock_file.hold(lock, wait=LOCK_SECONDS):
                yield
        except TimeoutError:
            raise self._locked(f", or remove {lock} if that process is gone") from None
        except OSError as error:
            raise self._unwritable(error.strerror) from None

    def _malformed(self, problem: str) -> InputError:
        return InputError(
            f"the nonce store {self.path} {problem}; restore it, or make a new one with "
            "`patchwarden hidden init DIR`, which knows none of the nonces spent so far",
            code="bad_nonce_store",
        )

    def _unwritable(self, cause: object) -> CannotEvaluate:
        return CannotEvaluate(
            f"cannot write the nonce store {self.path}: {cause}; "
            "it and its folder must be writable, with free space",
            code="nonce_store_unwritable",
        )

    def _locked(self, other_cure: str = "") -> CannotEvaluate:
        return CannotEvaluate(
            f"the nonce store {self.path} is still locked after {LOCK_SECONDS} s; "
            f"try again when the process that holds it has finished{other_cure}",
            code="nonce_store_locked",
        )


def _json_entry(nonce: str, state: _State) -> str:
    """A bare string is a spent nonce. No nonce has a space in it."""
    return nonce if state == "spent" else f"issued {nonce}"
