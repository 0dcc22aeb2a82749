"""The required-command gate."""

import hashlib
import json
import random

import pytest
from support.cli import patchwarden

from patchwarden.evidence import check_commands, command_identity
from patchwarden.evidence.commands import POLICY_VARIABLES

TEST, LINT = (hashlib.sha256(text).hexdigest() for text in (b"npm test", "lint é".encode()))
NO_POLICY = dict.fromkeys(POLICY_VARIABLES, "")


def call(call_id="1", identity=TEST, **more):
    event = {"type": "tool_call", "tool": "execute_command"}
    return event | {"callId": call_id, "commandIdentity": identity} | more


def result(call_id="1", identity=TEST, **more):
    return call(call_id, identity, type="tool_result", isError=False) | more


def log(*events):
    return "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in events).encode()


@pytest.mark.parametrize(
    "data",
    [
        log(call(), {"type": "message", "text": "a\u2028b"}, result()),
        log(call(None, None, tool="read_file"), call(), result(), call("2", LINT)),
        log(call(), result(isError=True), call("2"), result("2")),
        log(call(), call("2", LINT), result("2", LINT, isError=True), result()),
        b"\xef\xbb\xbf\r\n" + log(call(), result()).replace(b"\n", b"\r\n\r\n").rstrip(),
    ],
)
def test_a_call_and_then_its_success_pass(data):
    assert check_commands(data, [TEST]).status == "required-commands-passed"


@pytest.mark.parametrize(
    "data",
    [
        b"",
        log(call()),
        log(result()),
        log(result(), call()),
        log(call(), result("2")),
        log(call(1), result("1")),
        log(call(None), result(None)),
        log(call(), result(identity=LINT)),
        log(call(identity=LINT), result()),
        log(call(tool="read_file"), result()),
        log(call(), result(tool="read_file")),
        *(log(call(), result(isError=value)) for value in (True, None, 0, "false")),
        log(call(), call(), result()),
        log(call(), result(), result()),
        log(call(), result(isError=True), result()),
        log(call(), result(), call("2", LINT), call("2", LINT)),
        log(call(), result(), call(tool="read_file")),
        log(call(), result(), result("2", isError=True)),
        log(result("2", LINT), call(), result()),
        log(call(), result(), call("2"), result("2", LINT)),
        log(call(), result(), call("2"), result("2", tool="read_file")),
        *(log(call(), result(), call(no_id, LINT)) for no_id in (None, "", " ", True, 1.5, [])),
        log(call(), result(), result(None, isError=True)),
        log(call(), result(), call("2", None)),
        log(call(), result(), ["no event"]),
        log(call(), result()) + b'{"type": "tool_res',
        log(call(), result()) + b"\xff\n",
        log(call(), result()).replace(b'"isError"', b'"isError": true, "isError"'),
    ],
)
def test_anything_else_is_unverified(data):
    assert check_commands(data, [TEST]).status == "unverified"


def test_it_agrees_with_the_rule_as_stated():
    chance = random.Random(6)
    for _ in range(3000):
        events = [
            chance.choice([call, result])(chance.choice("123"), chance.choice([TEST, TEST, LINT]))
            for _ in range(chance.randrange(5))
        ]
        uses = [(event["type"], event["callId"]) for event in events]
        paired = any(
            first == call(first["callId"]) and result(first["callId"]) in events[at:]
            for at, first in enumerate(events)
        )
        all_called = all(
            call(event["callId"], event["commandIdentity"]) in events[: at + 1]
            for at, event in enumerate(events)
        )
        expected = paired and len(set(uses)) == len(uses) and all_called
        assert (check_commands(log(*events), [TEST]).exit_code == 0) == expected, events


@pytest.mark.parametrize(
    ("events", "arguments", "policy", "status", "code"),
    [
        ([call(), result()], ["--require", "npm test"], {}, "required-commands-passed", 0),
        ([call(), result()], [], {POLICY_VARIABLES[0]: TEST}, "required-commands-passed", 0),
        ([call(), result()], [], {POLICY_VARIABLES[1]: f"{TEST}, {LINT}"}, "unverified", 1),
        (
            [call(), result()],
            ["--require", "npm test"],
            {POLICY_VARIABLES[0]: LINT},
            "unverified",
            1,
        ),
        ([result(None, None)], [], {}, "legacy-command-activity-only", 3),
        ([result(isError=True)], [], {}, "unverified", 1),
    ],
)
def test_the_command(tmp_path, events, arguments, policy, status, code):
    path = tmp_path / "events.jsonl"
    path.write_bytes(log(*events))
    done = patchwarden("commands", "check", path, "--json", *arguments, env=NO_POLICY | policy)
    assert (json.loads(done.stdout)["status"], done.returncode) == (status, code)
    assert "no independent verification" in done.stdout


@pytest.mark.parametrize("value", ["npm test", ",", TEST[:-1]])
def test_a_malformed_policy_is_not_taken_for_none(tmp_path, value):
    (tmp_path / "log").write_bytes(log(call(), result()))
    done = patchwarden("commands", "check", tmp_path / "log", env={POLICY_VARIABLES[0]: value})
    assert done.returncode == 2
    assert POLICY_VARIABLES[0] in done.stderr


def test_identity_is_of_the_exact_bytes():
    assert patchwarden("commands", "identity", "lint é").stdout == LINT + "\n"
    assert patchwarden("commands", "identity", "npm test ").stdout != TEST + "\n"


def test_a_missing_command_is_named_in_words(tmp_path):
    (tmp_path / "log").write_text("")
    listed = command_identity("make lint")
    arguments = ("commands", "check", tmp_path / "log", "--require", "npm test\x1b[2J")
    policy = {"PATCHWARDEN_REQUIRED_VERIFICATION_COMMANDS_SHA256": listed}
    said = patchwarden(*arguments, env=policy).stdout
    assert "missing: npm test\\x1b[2J\n" in said and f"policy variable lists as {listed}" in said
    report = json.loads(patchwarden(*arguments, "--json").stdout)
    assert report["missing_commands"] == ["npm test\x1b[2J"]
    assert report["missing"] == [command_identity("npm test\x1b[2J")]
