"""The required-command gate over an agent's event log.

The agent can write that log, so a pass here is its own account and nothing more.
"""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from msgspec import Struct

from patchwarden import strict_json
from patchwarden.errors import InputError
from patchwarden.files import decode_text
from patchwarden.limits.evidence import EVENT_LOG_BYTES
from patchwarden.verdict import Exit

POLICY_VARIABLES = (
    "HEADLESSCODE_REQUIRED_VERIFICATION_COMMANDS_SHA256",
    "PATCHWARDEN_REQUIRED_VERIFICATION_COMMANDS_SHA256",
)

CommandsStatus = Literal["required-commands-passed", "legacy-command-activity-only", "unverified"]

_IDENTITY = re.compile(r"[0-9a-f]{64}")


class CommandsReport(Struct, frozen=True, kw_only=True):
    """The gate's verdict. It quotes nothing from the log."""

    schema_version: int = 1
    status: CommandsStatus
    reason: str
    required: tuple[str, ...]
    missing: tuple[str, ...]
    independent_verification: bool = False
    limitation: str = "The agent can write this log, so this is no independent verification."

    @property
    def exit_code(self) -> Exit:
        if self.status == "unverified":
            return Exit.REFUSED
        return Exit.MET if self.status == "required-commands-passed" else Exit.NEEDS_REVIEW


def command_identity(command: str) -> str:
    """The SHA-256 of the command's exact UTF-8 bytes."""
    return hashlib.sha256(command.encode("utf-8", "surrogateescape")).hexdigest()


def required_identities(
    commands: Sequence[str] = (), environment: Mapping[str, str] = os.environ
) -> tuple[str, ...]:
    """The policy: these commands and all that either variable lists. Empty means none."""
    if not all(command.strip() for command in commands):
        raise InputError("--require was given an empty command; give the command's exact text")
    identities = [command_identity(command) for command in commands]
    for variable in POLICY_VARIABLES:
        value = environment.get(variable, "").strip()
        listed = [item.strip().lower() for item in value.split(",") if item.strip()]
        if value and not (listed and all(map(_IDENTITY.fullmatch, listed))):
            raise InputError(
                f"{variable} must be a comma-separated list of SHA-256 identities of 64 hex "
                "digits; `patchwarden commands identity COMMAND` prints one",
                code="bad_policy",
            )
        identities += listed
    return tuple(dict.fromkeys(identities))


def check_commands(log: bytes, required: Sequence[str]) -> CommandsReport:
    """Judge an event log under a policy of identities. A damaged log is `unverified`."""
    policy = tuple(required)

    def report(status: CommandsStatus, reason: str, missing: Sequence[str] = ()) -> CommandsReport:
        return CommandsReport(status=status, reason=reason, required=policy, missing=tuple(missing))

    activity = _Activity()
    try:
        for number, event in _events(log):
            activity.read(number, event)
    except InputError as error:
        return report("unverified", str(error), policy)
    if not policy and activity.any_success:
        reason = "a command succeeded, but no policy says which must; name them with --require"
        return report("legacy-command-activity-only", reason)
    if not policy:
        return report("unverified", "there is no policy, and no command in the log succeeded")
    missing = [identity for identity in policy if identity not in activity.succeeded]
    if activity.flaw:
        return report("unverified", activity.flaw, missing)
    if missing:
        reason = f"{len(missing)} of {len(policy)} required commands have no successful call"
        return report("unverified", reason, missing)
    return report("required-commands-passed", "every required command was called and succeeded")


def missing_in_words(report: CommandsReport, commands: Sequence[str]) -> list[str]:
    """Each missing command as it was typed in `commands`. A variable gives only an identity."""
    typed = {command_identity(command): command for command in commands}
    return [
        typed.get(identity, f"the command that the policy variable lists as {identity}")
        for identity in report.missing
    ]


@dataclass
class _Activity:
    calls: dict[str | int, str | None] = field(default_factory=dict)
    answered: set[str | int] = field(default_factory=set)
    succeeded: set[str] = field(default_factory=set)
    any_success: bool = False
    flaw: str | None = None
    """The first sign that calls and results do not pair up, so that events are missing."""

    def read(self, number: int, event: dict[str, Any]) -> None:
        if event.get("type") in ("tool_call", "tool_result"):
            flaw = self._pair(event)
            self.flaw = self.flaw or (flaw and f"line {number} {flaw}")

    def _pair(self, event: dict[str, Any]) -> str | None:
        """Of another tool's event, only its call id matters, if it has one."""
        call, stated = event.get("callId"), event.get("commandIdentity")
        is_call, is_command = event["type"] == "tool_call", event.get("tool") == "execute_command"
        success = is_command and not is_call and event.get("isError") is False
        self.any_success |= success
        if not isinstance(call, str | int) or isinstance(call, bool) or not str(call).strip():
            return "has a command with no call id" if is_command else None
        identity = stated.lower() if is_command and isinstance(stated, str) else None
        if is_command and not _IDENTITY.fullmatch(identity or ""):
            return "has a command with no identity of 64 hex digits"
        if call in self.answered or (is_call and call in self.calls):
            return "uses a call id again"
        if is_call:
            self.calls[call] = identity
            return None
        self.answered.add(call)
        if self.calls.get(call) != identity:
            return "has a result that follows no call of the same command"
        if success and identity:
            self.succeeded.add(identity)
        return None


def _events(log: bytes) -> Iterator[tuple[int, dict[str, Any]]]:
    if len(log) > EVENT_LOG_BYTES:
        raise InputError(f"the event log is larger than the limit of {EVENT_LOG_BYTES:,} bytes")
    text = decode_text(log, what="the event log")
    number, counted = 1, 0
    for line in re.finditer(r"\S[^\r\n]*+", text):
        number, counted = number + text.count("\n", counted, line.start()), line.start()
        try:
            event = strict_json.loads(line[0], what="event")
        except InputError:
            event = None
        if not isinstance(event, dict):
            raise InputError(
                f"line {number} of the event log is cut short, repeats a key or is no JSON "
                "object; supply the whole log, as JSON Lines"
            )
        yield number, event
