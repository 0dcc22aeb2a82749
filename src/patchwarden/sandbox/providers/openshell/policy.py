"""Whether a gateway's configuration keeps a sandbox closed. It does no I/O."""

from typing import Any

from openshell._proto import sandbox_pb2

_HARMLESS_SETTINGS = (
    "ocsf_json_enabled",  # a log's format
    "providers_v2_enabled",  # adds the rules of attached providers, which then show in the policy
)
_CLOSED_VALUES = {"proposal_approval_mode": "manual"}
"""Under `auto`, a connection that was denied becomes a rule that allows the next one."""

_REVISIONS = (
    *("version", "policy_hash", "global_policy_version", "config_revision", "settings_revision"),
    *("provider_env_revision", "provider_attachment_epoch"),
)


def opening(config: Any, asked: Any) -> str | None:
    """How the sandbox is, or could become, more open than the policy `asked`, and the cure.

    A setting that is not known to be harmless must be off: gateways gain new ones.
    """
    policy = config.policy
    if (
        config.policy_source != sandbox_pb2.POLICY_SOURCE_SANDBOX
        or policy.network_policies
        or policy.network_middlewares
        or config.service_routes
        or policy.landlock != asked.landlock
        or policy.process != asked.process
    ):
        return (
            "the sandbox runs under another policy; remove the global policy, "
            "and let nothing add rules, providers or services to it"
        )
    for name, setting in sorted(config.settings.items()):
        kind = setting.value.WhichOneof("value")
        value = getattr(setting.value, kind) if kind else None
        if value and name not in _HARMLESS_SETTINGS and value != _CLOSED_VALUES.get(name):
            return (
                f"the gateway's setting {name[:80]}={str(value)[:80]} could open the network "
                "during a run; delete it with `openshell settings delete`, or use another gateway"
            )
    return None


def revisions(config: Any) -> tuple[object, ...]:
    """What differs once the configuration has been changed, even if a rule was taken back."""
    return tuple(getattr(config, name) for name in _REVISIONS)
