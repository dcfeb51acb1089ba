"""What `beliefs` leaves out and holds fixed, because of how the profiles were drawn."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evenhand.analyses.beliefs.signals import BAD, GOOD, Signals
from evenhand.analyses.partworths.design import Design, design_of, held_notes, read_account
from evenhand.analyses.shared.terms import Term, attribute_terms, control_terms, intercept_term, level_terms, matrix
from evenhand.core.errors import listing
from evenhand.core.labels import folded
from evenhand.core.options.beliefs import BeliefsOptions
from evenhand.numerics.grouping import first_rows
from evenhand.numerics.identify import identify
from evenhand.study.columns import Factor
from evenhand.study.randomisation.content import numbered, profile_fingerprints
from evenhand.study.randomisation.restrictions import FALSE_ALARM
from evenhand.study.sample import Attribute


def allow_for_design(signals: Signals, options: BeliefsOptions) -> tuple[Signals, Design]:
    """The signal model on the tasks that `amce` would use, with whatever else would pass for a gap held fixed."""
    account = read_account(signals.sample, options)
    if (account.left_out or account.fixed_set) and not _attributes_tell_all(signals):
        account = replace(account, used=None, left_out=(), fixed_set=None)
    design = design_of(account, options)
    sample, used = design.sample, design.used
    signals = replace(signals, sample=sample, used=signals.used if used is None else signals.used & used)

    places = design.controls_in(sample.randomisation.compete)
    strata = [each for each in places if folded(each.name) in map(folded, options.strata)]
    held = {each.name: control_terms(sample, each, used) for each in strata}
    found = {each.name: control_terms(sample, each, used) for each in places if each.name not in held}
    if options.restrictions == "detect":
        found |= {each.name: control_terms(sample, each, used) for each in _leaning_position(signals)}
        for each in _associated(signals, options, fixed_set=bool(account.fixed_set)):
            found[each.name] = attribute_terms(sample, [each], centred=True, scaled=True)
    entangled = _entangled(signals, found)
    held |= {name: terms for name, terms in found.items() if name not in entangled}
    added = [term for terms in held.values() for term in terms]

    notes = [*design.notes, *held_notes(added)]
    if entangled:
        notes.append(
            f"The group or its signals cannot be told apart from {listing(entangled)}, which is not held fixed."
        )
    return replace(signals, controls=[*signals.controls, *added]), replace(design, notes=notes)


def _attributes_tell_all(signals: Signals) -> bool:
    """Whether profiles with the same attributes had the same group and signals.

    The account sees only attributes. A candidate who is judged again after new signals is not a repeated item.
    """
    profiles = numbered(profile_fingerprints(signals.sample.randomisation.attributes, slice(None)))
    first = first_rows(profiles)[profiles]
    return all((seen == seen[first]).all() for seen in (signals.group.codes, signals.successes, signals.trials))


def _leaning_position(signals: Signals) -> list[Factor]:
    """The position, if the group depends on it. The account cannot say so where the group is not an attribute."""
    position, drawn = signals.sample.position, signals.sample.randomisation
    return [position] if position and drawn.independence_p(signals.group, position) < FALSE_ALARM else []


def _associated(signals: Signals, options: BeliefsOptions, fixed_set: bool) -> list[Attribute]:
    """The other attributes that are not independent of the group or of a signal.

    In a fixed set none need be, and where the group or a signal met unlike rivals, any may be what made those strong.
    """
    drawn = signals.sample.randomisation
    shown = {folded(name) for name in (*options.good, *options.bad, options.successes, options.trials) if name}
    modelled = shown | {folded(name) for name in (signals.group.name, *options.controls)}
    others = [each for each in drawn.attributes if folded(each.name) not in modelled]
    if fixed_set or not others:
        return others
    compared = [signals.group, *(each for each in drawn.attributes if folded(each.name) in shown)]
    if any(each.name in drawn.tied_to_rivals for each in compared):
        return others
    names = {name for each in compared for name in drawn.associated_with(each)}
    return [each for each in others if each.name in names]


def _entangled(signals: Signals, candidates: dict[str, list[Term]]) -> list[str]:
    """The candidates that would hold the group or the signals fixed too, as a first name holds a race."""
    if not candidates:
        return []
    counts = [Term(GOOD, None, signals.successes), Term(BAD, None, signals.trials - signals.successes)]
    compared, rows = [*level_terms(signals.group), *counts], np.flatnonzero(signals.used)

    def identified(held: Sequence[Term]) -> int:
        x = matrix([*held, *compared], rows)
        return int(np.count_nonzero(identify(x.T @ x).kept >= len(held)))

    held, entangled = [intercept_term(len(signals.sample))], []
    whole = identified(held)
    for name, terms in candidates.items():
        if identified([*held, *terms]) < whole:
            entangled.append(name)
        else:
            held += terms
    return entangled
