"""The real OpenShell SDK, against a gateway that is set up wrongly or changes under a run."""

import pytest
from support.gateway import REPOSITORY, select_gateway, serving
from support.images import shared_image
from support.sandboxes import job

from patchwarden.errors import CannotEvaluate
from patchwarden.limits.source import MIB
from patchwarden.sandbox import Limit, get_provider
from patchwarden.sandbox.kernel.cgroup_files import V1, V2, Quota
from patchwarden.sandbox.providers.openshell import provider, swap
from patchwarden.sandbox.providers.openshell.gateway import require_private

SWAPS = "Filename Type Size Used Priority\n/swap file 8388604 0 -2\n"


@pytest.fixture
def gateway(tmp_path, monkeypatch):
    shared_image()
    with serving(tmp_path) as (gateway, variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        yield gateway


def test_openshell_is_asked_for_the_digest_the_limits_and_a_closed_policy(gateway):
    assert get_provider("openshell").check().provider == "openshell"
    assert get_provider("openshell").run(job("os.write(3, b'ok')")).result == b"ok"
    (spec,) = (request.spec for request in gateway.created)
    assert spec.template.image == f"{REPOSITORY}@{shared_image().digest}"
    assert dict(spec.template.resources["limits"]) == {"cpu": "1", "memory": "128Mi"}
    assert (spec.policy.version, spec.policy.landlock.compatibility) == (1, "hard_requirement")
    assert not spec.policy.network_policies and not spec.environment and not spec.providers
    assert all(request.no_login_shell for request in gateway.commands)
    assert not gateway.sandboxes


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("ignores limits", "does not have memory.*cpu"),
        ("global policy", "another policy"),
        ("no image", "error phase"),
        ("damages uploads", "arrived damaged"),
        ("drops the stream", "relay closed"),
    ],
)
def test_a_faulty_gateway_gives_no_outcome_and_keeps_no_sandbox(gateway, fault, message):
    gateway.fault = fault
    with pytest.raises(CannotEvaluate, match=message):
        get_provider("openshell").run(job("os.write(3, b'ok')"))
    assert gateway.created and not gateway.sandboxes


def test_openshell_must_be_set_up_and_private(tmp_path, monkeypatch):
    for name, value in select_gateway(tmp_path, "").items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("OPENSHELL_GATEWAY", "absent")
    with pytest.raises(CannotEvaluate, match="no gateway is usable"):
        get_provider("openshell").check()
    require_private("https://gateway.invalid")
    require_private("http://[::1]:8080")
    with pytest.raises(CannotEvaluate, match="plaintext"):
        require_private("http://gateway.invalid:8080")


def run():
    return get_provider("openshell").run(job("os.write(3, b'ok')"))


CROWD = """
    try:
        for _ in range(100):
            if os.fork() == 0:
                {child}; os._exit(0)
    except OSError:
        sys.exit({code})
"""


@pytest.mark.parametrize("code", [0, 3])
@pytest.mark.parametrize("child", ["time.sleep(80)", "os.setsid(); time.sleep(3)"])
def test_a_run_that_leaves_the_sandbox_full_has_reached_the_process_limit(gateway, child, code):
    gateway.fault = "keeps leftovers"
    outcome = get_provider("openshell").run(job(CROWD.format(child=child, code=code)))
    assert (outcome.exit_code, outcome.limit) == (code, Limit.PROCESSES)
    assert not gateway.sandboxes


def test_a_run_whose_counters_stay_out_of_reach_never_succeeds(gateway, monkeypatch):
    def crowd(code):
        program = CROWD.format(child="os.setsid(); time.sleep(80)", code=code)
        return get_provider("openshell").run(job(program))

    gateway.fault = "keeps leftovers"
    monkeypatch.setattr(provider, "STOP_SECONDS", 0.5)
    with pytest.raises(CannotEvaluate, match="may have left the sandbox full of processes"):
        crowd(0)
    assert crowd(3).exit_code == 3
    assert not gateway.sandboxes


def set_setting(gateway, name, value):
    kind = {str: "string_value", bool: "bool_value", int: "int_value"}[type(value)]
    setattr(gateway.config.settings[name].value, kind, value)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("proposal_approval_mode", "auto"),
        ("proposal_approval_mode", "auto_on_low_risk"),
        ("agent_policy_proposals_enabled", True),
        ("a_setting_of_a_later_release", 1),
    ],
)
def test_a_gateway_that_could_open_the_network_is_given_no_input(gateway, name, value):
    set_setting(gateway, name, value)
    with pytest.raises(CannotEvaluate, match=f"setting {name}={value} could open"):
        run()
    assert not gateway.commands and not gateway.sandboxes


def test_settings_that_open_nothing_are_accepted(gateway):
    gateway.config.settings.get_or_create("registered_and_unset")
    set_setting(gateway, "proposal_approval_mode", "manual")
    set_setting(gateway, "agent_policy_proposals_enabled", False)
    set_setting(gateway, "providers_v2_enabled", True)
    set_setting(gateway, "ocsf_json_enabled", True)
    assert run().result == b"ok"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda each: set_setting(each, "proposal_approval_mode", "auto"), "could open"),
        (lambda each: each.config.policy.network_policies.get_or_create("x"), "another policy"),
        (lambda each: each.config.service_routes.add(target_port=80), "another policy"),
        (lambda each: setattr(each.config, "version", 3), "changed during the run"),
        (lambda each: setattr(each.config, "provider_attachment_epoch", "b"), "changed during"),
    ],
    ids=["auto", "a rule", "a service", "a rule that was taken back", "a provider"],
)
def test_a_run_under_which_the_sandbox_was_opened_has_no_outcome(gateway, change, message):
    gateway.during_the_run = lambda: change(gateway)
    with pytest.raises(CannotEvaluate, match=message):
        run()
    assert not gateway.sandboxes


def test_a_host_with_swap_runs_jobs_and_swap_counts_as_memory(gateway, tmp_path):
    def show(target, text):
        gateway.files[target] = path = tmp_path / target.rpartition("/")[2]
        path.write_text(str(text))
        path.chmod(0o644)

    memsw = "/sys/fs/cgroup/memory/memory.memsw"
    show("/proc/swaps", SWAPS)
    show(f"{memsw}.limit_in_bytes", 256 * MIB)  # what Docker and Podman make of 128 MiB
    show(f"{memsw}.max_usage_in_bytes", 20 * MIB)
    outcome = run()
    assert (outcome.result, outcome.limit) == (b"ok", None)
    gateway.during_the_run = lambda: show(f"{memsw}.max_usage_in_bytes", 129 * MIB)
    assert run().limit == Limit.MEMORY
    show(f"{memsw}.limit_in_bytes", 2**63 - 4096)
    with pytest.raises(CannotEvaluate, match="more swap than it has memory"):
        run()


@pytest.mark.parametrize(
    ("peaks", "hits", "passed"),
    [((64, 0), 9, False), ((30, 30), 0, False), ((64, 1), 9, True), ((), 0, False), ((), 1, True)],
)
def test_memory_and_swap_are_added_up_under_cgroup_v2(peaks, hits, passed):
    files = {"swaps": SWAPS, "memory.swap.max": f"{64 * MIB}\n", "memory.events": f"max {hits}\n"}
    names = ("memory.peak", "memory.swap.peak")
    files |= {name: str(peak * MIB) for name, peak in zip(names, peaks, strict=False)}
    assert swap.passed_limit(Quota(memory_mb=64, processes=9), V2, files.get) == passed


@pytest.mark.parametrize("mechanism", [V1, V2])
def test_swap_without_a_ceiling_is_refused_unless_the_host_is_known_to_have_none(mechanism):
    def allowed(swaps):
        files = {"swaps": swaps, "memory.swap.max": "max\n"}
        return swap.allowed(Quota(memory_mb=64, processes=9), mechanism, files.get)

    assert (allowed(SWAPS), allowed(None), allowed(SWAPS.splitlines()[0])) == (None, None, 0)
