"""The checks on small bundled examples."""

from patchwarden.demo.backport import run_backport_demo
from patchwarden.demo.behaviour import run_behaviour_demo
from patchwarden.demo.hidden import run_hidden_demo

__all__ = ["run_backport_demo", "run_behaviour_demo", "run_hidden_demo"]
