"""What the account of the randomisation asks of a utility model: `amce`'s reading of it, for a logit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evenhand.analyses.marginal.estimands import Estimands, Pair, choose_estimands
from evenhand.analyses.marginal.misfit import HARMLESS_DESIGN_EFFECT
from evenhand.analyses.marginal.wording import IGNORED, ITEMS
from evenhand.analyses.shared.positions import position_terms
from evenhand.analyses.shared.terms import Term, control_terms
from evenhand.analyses.shared.utility import Utility
from evenhand.core.errors import listing
from evenhand.core.ledger import DataNote, LeftOut
from evenhand.core.options.marginal import MarginalOptions
from evenhand.core.options.partworths import DesignOptions
from evenhand.core.rows import Cell
from evenhand.study.columns import Factor
from evenhand.study.sample import Rows, Sample, varies_within

# A larger fixed set keeps the errors of the usual software, unless its items add more than a little to the variances.
MOST_ITEMS = 100


@dataclass(frozen=True)
class Design:
    """How to fit a study.

    Attributes
    ----------
    sample
        The study's, with the items of a fixed set as a second cluster if they need to be.
    used, left_out
        Which rows take part, or None for all; and the count of the others.
    controls
        Columns that are not attributes, within whose levels profiles are compared.
    """

    sample: Sample
    used: np.ndarray | None
    left_out: tuple[LeftOut, ...]
    controls: list[Factor]
    notes: list[str]

    def cells(self) -> dict[Cell, Rows]:
        """The rows that take part, in each `by` cell that has any."""
        cells = dict(zip(self.sample.cells.labels, self.sample.cells.rows))
        if self.used is None:
            return cells
        every = np.arange(len(self.sample))
        return {label: every[rows][self.used[rows]] for label, rows in cells.items() if self.used[rows].any()}

    def controls_in(self, compares: bool) -> list[Factor]:
        """The controls that can matter. What a task's profiles share cannot sway a forced choice among them."""
        if not compares or self.sample.opt_out is not None:
            return self.controls
        return [each for each in self.controls if varies_within(each.codes, self.sample.task).any()]

    def hold_controls(self, utility: Utility) -> tuple[Utility, list[str]]:
        """A utility model on these clusters and with the controls held fixed, and a note that names them."""
        sample, held = self.sample, list[Term]()
        for control in self.controls_in(utility.compares):
            if not sample.position or control.name != sample.position.name:
                held += control_terms(sample, control, self.used)
            elif utility.positions is None and (positions := position_terms(sample, centred=True)):
                held += positions.terms
        utility = replace(utility, sample=sample, terms=[*utility.terms, *held], held=utility.held + len(held))
        return utility, held_notes(held)


def read_account(sample: Sample, options: DesignOptions, pairs: Sequence[Pair] = ()) -> Estimands:
    """What `amce` would make of the design, with these `pairs` of attributes crossed."""
    return choose_estimands(sample, MarginalOptions(strata=options.strata, restrictions=options.restrictions), pairs)


def design_of(account: Estimands, options: DesignOptions, *, clustered: bool = True) -> Design:
    """Use the tasks, the controls and the clusters that `amce` would.

    Restrictions and forbidden ties need nothing more: a utility model holds the other attributes and the rivals fixed.
    """
    sample, controls = account.sample, list(account.controls)
    if options.restrictions == "ignore":
        return Design(sample, None, (), controls, [IGNORED])
    drawn, notes = sample.randomisation, list[str](map(DataNote, account.left_out))
    if account.by_logit and drawn.turn and drawn.by_turn:  # `amce`'s own logit takes no controls, but this one does
        controls.append(drawn.turn)
    if clustered and account.fixed_set and account.clustered_by_item:
        items = f"The {ITEMS[account.fixed_set.unit]}s differ by more than their attributes explain"
        if account.fixed_set.size <= MOST_ITEMS or account.item_design_effect > HARMLESS_DESIGN_EFFECT:
            sample = replace(sample, clusters=account.main.clusters)
            notes.append(f"{items}, and are a second cluster.")
        else:
            notes.append(f"{items}. The errors hold for this set of them; for others, add their id to cluster.")
    return Design(sample, account.used, account.left_out, controls, notes)


def held_notes(held: Sequence[Term]) -> list[str]:
    """The sentence that names what was held fixed, if anything was."""
    names = dict.fromkeys(term.attribute for term in held)
    return [f"The fit holds fixed: {listing(names)}."] if names else []
