"""The codes of bad input, and of machinery that failed."""

from patchwarden.reasons.reason import Trait, unjudged

INPUT = {
    "bad_input": unjudged("the message names the input and the cure", Trait.NOT_CACHED),
    "limit_exceeded": unjudged("a stated size limit is passed"),
    "not_a_repository": unjudged("the folder is no git clone"),
    "unknown_revision": unjudged("the clone has no such revision"),
    "ambiguous_revision": unjudged("the name fits several revisions"),
    "missing_object": unjudged("the clone lacks an object", Trait.NOT_CACHED),
    "corrupt_object": unjudged("an object does not match its id", Trait.NOT_CACHED),
    "malformed_object": unjudged("an object cannot be read", Trait.NOT_CACHED),
    "comparison_artifact_missing": unjudged("`decide` finds no manifest or no capture"),
    "manifest_mismatch": unjudged("a stored file was made for another manifest"),
    "capture_mismatch": unjudged("the capture was edited"),
    "duplicate_key": unjudged("a JSON object has one key twice"),
    "newer_format": unjudged("a file was written by a newer release"),
    "nothing_to_audit": unjudged("the folder is of no known kind"),
    "bad_range": unjudged("`--range` is not of the form `BASE..TIP`"),
    "empty_range": unjudged("the range has no commit, or none that the upstream branch lacks"),
    "shallow_clone": unjudged("a branch cannot be audited in a shallow clone"),
    "unrelated_histories": unjudged(
        "the range's ends, or the branch and upstream, share no commit"
    ),
    "no_jobs": unjudged("the jobs file is empty"),
    "duplicate_id": unjudged("two jobs have one `id`"),
    "duplicate_out": unjudged("two jobs have one `out` folder"),
    "no_hidden_suite": unjudged("a hidden job has no suite, of its own or from the batch"),
    "partial_options": unjudged("a job's own suite lacks its digest, or the batch lacks the keys"),
    "not_private": unjudged("a suite or key is within reach of other users or of a candidate"),
}

MACHINERY = {
    "cannot_evaluate": unjudged("the machinery failed, as when git is silent", Trait.NOT_CACHED),
    "error": unjudged("any other failure", Trait.NOT_CACHED),
    "internal_error": unjudged("a fault in Patchwarden; please report it", Trait.NOT_CACHED),
    "unwritable_output": unjudged("an output file cannot be written"),
    "snapshot_failed": unjudged("a tree cannot be written out for a sandbox"),
    "sandbox_unavailable": unjudged("no sandbox can start; see `patchwarden doctor`"),
    "image_missing": unjudged("the evaluator image is not in the store"),
    "image_tampered": unjudged("the evaluator image does not match its digest"),
    "registry_unavailable": unjudged("a package for an image cannot be fetched"),
    "unsafe_refused": unjudged(
        "the worker refuses a job that asks for a weaker sandbox than it allows"
    ),
    "deadline_exceeded": unjudged("the job ran past its deadline"),
    "malformed_result": unjudged("a worker's answer cannot be read"),
    "worker_lost": unjudged("the job's worker died"),
    "worker_release": unjudged("the worker runs another release"),
    "no_worker": unjudged("no worker took the job"),
    "no_celery": unjudged("`--broker` needs the `celery` extra"),
    "broker_login": unjudged("the broker refuses the login"),
    "broker_unreachable": unjudged("the broker does not answer"),
}
