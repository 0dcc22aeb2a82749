"""Every context rule, put to every site of a fix."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from patchwarden import progress
from patchwarden.backport.context.changed_functions import sites_of
from patchwarden.backport.context.data import (
    bypasses,
    fields,
    first_values,
    neighbours,
    rows,
    sources,
    storage,
    targets,
    variables,
)
from patchwarden.backport.context.flow import (
    build_conditions,
    case_labels,
    cleanup,
    entrances,
    exits,
    handlers,
    load_order,
    modes,
    switches,
    wrappers,
)
from patchwarden.backport.context.names import (
    arguments,
    bindings,
    callees,
    constants,
    enumerations,
    equality,
    type_parameters,
)
from patchwarden.backport.context.reach import (
    callers,
    copies,
    heeding,
    inheritance,
    overloads,
    overrides,
    survivors,
    unmended,
)
from patchwarden.backport.context.reach.shipped_file import the_file_is_used
from patchwarden.backport.context.sites import FixedFile, Mismatch, Site

_MOST_OF_A_KIND = 3
"""Of one code in one function. More would tell a reader nothing new."""

RULES: tuple[Callable[[Site], Iterator[Mismatch]], ...] = (
    variables.variables_are_alike,
    variables.buffers_are_alike,
    variables.checked_results_are_kept_alike,
    sources.sources_give_alike,
    targets.writes_go_as_far,
    targets.settings_are_exported,
    targets.variables_last_as_long,
    targets.this_is_the_same,
    rows.rows_have_the_last_word,
    neighbours.merged_statements_are_alike,
    neighbours.guarded_uses_are_alike,
    neighbours.guarded_values_are_the_ones_used,
    bypasses.nothing_gets_past_the_guard,
    bypasses.new_values_are_checked_too,
    bypasses.no_way_leads_round_the_guard,
    bypasses.no_path_skips_the_new_step,
    neighbours.bounds_fit_our_indexes,
    exits.results_mean_the_same,
    exits.results_start_alike,
    exits.codes_fail_alike,
    exits.what_is_set_is_read,
    exits.results_are_not_replaced,
    exits.callbacks_are_called_alike,
    cleanup.labels_do_the_same,
    cleanup.nothing_is_left_held,
    cleanup.what_is_released_is_held,
    cleanup.guards_are_kept,
    handlers.errors_go_as_far,
    handlers.flagged_errors_go_as_far,
    handlers.nothing_else_ends_the_error,
    handlers.errors_have_the_same_bases,
    entrances.blocks_are_alike,
    entrances.conditions_are_alike,
    case_labels.the_same_cases_reach_it,
    wrappers.results_are_as_fresh,
    wrappers.shells_are_the_same,
    switches.switches_are_defined,
    switches.switches_are_set_alike,
    modes.modes_are_alike,
    build_conditions.build_conditions_are_alike,
    callees.callees_are_alike,
    arguments.options_are_read,
    equality.objects_compare_alike,
    constants.values_are_alike,
    constants.ranks_are_alike,
    enumerations.numbers_are_alike,
    enumerations.members_are_alike,
    type_parameters.bounds_are_alike,
    first_values.constructors_are_alike,
    first_values.collections_are_filled_alike,
    storage.lifetimes_are_alike,
    storage.columns_are_alike,
    fields.fields_are_kept_up,
    fields.allocations_are_alike,
    fields.attributes_are_no_methods,
    bindings.names_are_bound,
    load_order.switches_come_first,
    copies.no_second_copy,
    copies.namesakes_are_fixed,
    survivors.removed_code_is_gone,
    survivors.the_gap_is_closed,
    callers.callers_heed_the_failure,
    unmended.callers_are_all_mended,
    callers.scripts_stop_alike,
    heeding.callers_notice_the_failure,
    heeding.callbacks_are_heeded,
    overloads.overloads_lead_to_the_fix,
    overrides.nothing_replaces_the_function,
    inheritance.attributes_are_inherited,
    inheritance.new_overrides_are_called,
    inheritance.bases_come_in_order,
)


def survey(files: Iterable[FixedFile]) -> list[Mismatch]:
    """What differs around a fix. Each pair of passages is reported once."""
    found: dict[object, Mismatch] = {}
    counts: Counter[object] = Counter()
    for file in files:
        progress.report(f"reading the code around the fix in {file.path}")
        mismatches = [each for site in sites_of(file) for rule in RULES for each in rule(site)]
        for each in (*mismatches, *the_file_is_used(file)):
            shown = tuple(spot for spot in (each.theirs, each.ours) if spot.is_witness)
            if (
                counts[each.code, each.hunk.path, each.function] < _MOST_OF_A_KIND
                and (shown or each) not in found
            ):
                counts[each.code, each.hunk.path, each.function] += 1
                found[shown or each] = each
    return list(found.values())
