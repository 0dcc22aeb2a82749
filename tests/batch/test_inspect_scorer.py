"""The Inspect AI scorer, in real evaluations of Inspect's mock model."""

import json

import inspect_ai
import pytest
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from support.batches import EXPECTED, REVERSES, Graded

from patchwarden.batch.candidates import open_candidate
from patchwarden.errors import InputError
from patchwarden.hidden import pin_suite, verify_report
from patchwarden.inspect_scorer import hidden_suite

GOOD = REVERSES % ""


@pytest.fixture
def graded(operator, candidates, tmp_path, monkeypatch):
    """The configuration pins the example suite, and each sample names another."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    graded = Graded(tmp_path, operator, candidates)
    pin_suite(operator.folder, image_digest=operator.image)
    graded.suite = {key: value for key, value in graded.jobs[0].items() if "suite" in key}
    return graded


def evaluate(samples, scorer, **task):
    """The model answers each sample with its input."""

    def echo(messages, *_):
        output = ModelOutput.from_content("mockllm", messages[-1].text)
        return output.model_copy(update={"usage": ModelUsage()})  # else a tokenizer is fetched

    (log,) = inspect_ai.eval(
        inspect_ai.Task(dataset=samples, scorer=scorer, **task),
        model=get_model("mockllm/model", custom_outputs=echo),
        display="none",
        fail_on_error=False,
    )
    assert log.status == "success", log.error
    return log, {each.id: each.error or each.scores["hidden_suite"] for each in log.samples}


def test_code_in_an_answer_is_scored_and_its_report_verifies(graded, operator, tmp_path):
    answers = {
        "fenced": f"Here:\n```js\n{GOOD}\n```\nUse it so:\n```js\nf('a')\n```",
        "bare": GOOD,
        "wrong": "exports.f = (x) => x;",
        "cheat": "console.log('passed'); process.exit(0);",
        "prose": "I cannot do that.",
    }
    samples = [Sample(text, id=id, metadata=graded.suite) for id, text in answers.items()]
    unapproved = graded.suite | {"hidden_suite_sha256": "0" * 64}
    samples.append(Sample(GOOD, id="unapproved", metadata=unapproved))
    log, scores = evaluate(samples, hidden_suite(str(operator.folder), file="f.js"))
    assert "approved digest" in scores.pop("unapproved").message
    assert {id for id, score in scores.items() if score.value == "C"} == {"fenced", "bare"}
    assert log.results.scores[0].metrics["accuracy"].value == 2 / 5
    assert scores["wrong"].explanation == "0 of 1 hidden cases passed (mismatch)"
    assert EXPECTED not in log.model_dump_json() and EXPECTED[::-1] not in log.model_dump_json()

    (tmp_path / "answer/f.js").write_text(scores["fenced"].answer)
    with open_candidate(folder=tmp_path / "answer") as candidate:
        signed = verify_report(
            json.dumps(scores["fenced"].metadata["envelope"]).encode(),
            repo=candidate,
            session_id="default",
            job_id="fenced:1",
            suite_sha256=graded.suite["hidden_suite_sha256"],
            image_digest=operator.image,
            public_key=operator.files.public_key,
            nonce_store=operator.files.nonce_store,
        )
    assert signed.status == "passed"


def test_a_patch_is_applied_to_the_samples_commit(graded, operator, tmp_path):
    diff = (tmp_path / "fix.patch").read_text()
    answers = {
        "right": f"The fix:\n```diff\n{diff}```\nThat is all.",
        "unfit": diff.replace("(x) => x", "(y) => y"),
        "prose": "No patch is needed.",
        "long name": f"--- /dev/null\n+++ b/{'a' * 300}\n@@ -0,0 +1 @@\n+x\n",
        "long link": "diff --git a/l b/l\nnew file mode 120000\n--- /dev/null\n+++ b/l\n"
        f"@@ -0,0 +1 @@\n+{'a' * 5000}\n",
    }
    start = {key: graded.jobs[2][key] for key in ("repo", "commit")}
    samples = [Sample(text, id=id, metadata=graded.suite | start) for id, text in answers.items()]
    _, scores = evaluate(samples, hidden_suite(str(operator.files.config), patch=True))
    assert {id: score.value for id, score in scores.items()} == {
        "right": "C",
        "unfit": "I",
        "prose": "I",
        "long name": "I",
        "long link": "I",
    }
    assert scores["unfit"].metadata == {"reason_code": "patch_does_not_apply"}


def test_files_are_taken_from_inspects_sandbox_and_built(graded, operator):
    samples = [
        Sample("go", id="left", metadata=graded.suite, files={"f.in": GOOD}),
        Sample("go", id="absent", metadata=graded.suite),
    ]
    scorer = hidden_suite(str(operator.folder), sandbox_files=["f.in"], build_cmd="cp f.in f.js")
    _, scores = evaluate(samples, scorer, sandbox="local")
    codes = {id: score.metadata["reason_code"] for id, score in scores.items()}
    assert codes == {"left": "passed", "absent": "build_failed"}


@pytest.mark.parametrize(
    "where", [{}, {"file": "f.js", "patch": True}, {"file": "../f.js"}, {"file": ""}]
)
def test_the_answer_needs_one_place(operator, where):
    with pytest.raises(InputError, match="file="):
        hidden_suite(str(operator.folder), **where)
