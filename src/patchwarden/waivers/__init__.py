"""Waivers: a named reviewer's acceptance of one patch, which lapses when what was read changes."""

from patchwarden.waivers.binding import Binding, change_digest
from patchwarden.waivers.lookup import Waiver, Waivers, exit_code_for
from patchwarden.waivers.storage import load_waivers

__all__ = ["Binding", "Waiver", "Waivers", "change_digest", "exit_code_for", "load_waivers"]
