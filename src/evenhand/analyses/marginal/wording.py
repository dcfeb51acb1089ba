"""What `amce` and `means` say of the design: notes under the table, and sentences for a methods section."""

from collections.abc import Sequence

from evenhand.analyses.marginal.estimands import Estimands, ties_differ
from evenhand.core.errors import listing
from evenhand.core.ledger import DataNote
from evenhand.core.options.marginal import MarginalOptions
from evenhand.study.randomisation.restrictions import in_words

IGNORED = 'How the profiles were drawn is ignored, as restrictions = "ignore" asks.'
NESTED = "Each level of '{}' comes with one level of '{}', so their effects cannot be told apart."
WITH_PLACE = "Each place always has the same level of {}, so its effects include those of the place."
TOO_MANY_RULES = (
    "Many combinations of {} never occur. They are too many to compare within, so these attributes' effects are taken "
    "to add up."
)
ITEMS = {"profile": "vignette", "task": "task"}


def design_notes(estimands: Estimands, options: MarginalOptions) -> list[str]:
    """What the design changed, the most important first."""
    if options.restrictions == "ignore":
        return [IGNORED]
    drawn = estimands.sample.randomisation
    notes: list[str] = [DataNote(entry) for entry in estimands.left_out]
    if sentence := averaging(estimands):
        notes.append(sentence)
    if estimands.fixed_set and estimands.clustered_by_item:
        item = ITEMS[estimands.fixed_set.unit]
        notes.append(
            f"The {item}s differ by more than their attributes explain, so errors are clustered by {item} too."
        )
    if drawn.found_rules and not estimands.fixed_set and len(estimands.rules) < len(drawn.rules):
        notes.append(TOO_MANY_RULES.format(listing(dict.fromkeys(name for rule in drawn.found_rules for name in rule))))
    elif estimands.rules:
        nested = [set(pair) for pair in drawn.nested]
        notes += [NESTED.format(*pair) for pair in drawn.nested]
        notes += [
            f"The data show a restriction that was not declared, and it is applied: never {in_words(rule)}."
            for rule in drawn.found_rules
            if set(rule) not in nested
        ]
    if drawn.fixed_by_position:
        notes.append(WITH_PLACE.format(listing(drawn.fixed_by_position)))
    if estimands.controls:
        notes.append(f"Profiles are compared within {listing(each.name for each in estimands.controls)}.")
    if drawn.compete and drawn.no_ties and not estimands.by_logit and not estimands.drop_ties:
        notes.append(
            f"The profiles of a task never tie on {listing(drawn.no_ties)}, so its levels always meet head to head. "
            "Their gaps are larger than in a design with ties: twice as large for two levels in pairs."
        )
    return notes


def averaging(estimands: Estimands) -> str | None:
    """Why estimates come from a model that is averaged over the full factorial, if they do."""
    fixed_set = estimands.fixed_set
    if not (fixed_set or estimands.by_logit):
        return None
    if fixed_set:
        cause = f"Respondents saw a fixed set of {fixed_set.size:,} {ITEMS[fixed_set.unit]}s"
    elif estimands.sample.randomisation.has_versions:
        cause = "Respondents shared versions of the questionnaire"
    elif names := ties_differ(estimands.sample):
        cause = f"Only some conditions allowed ties on {listing(names)}"
    else:
        cause = f"The levels of {listing(estimands.sample.randomisation.tied_to_rivals)} met unlike rivals"
    model = "a conditional logit" if estimands.by_logit else "an additive model"
    return f"{cause}, so estimates are those of {model}, averaged over all combinations of the levels."


def summary(opening: str, estimands: Estimands, details: Sequence[str]) -> str:
    """A few sentences on what was run. The method's record has the weights and the kind of errors."""
    sample = estimands.sample
    if sample.cells.factors:
        opening += f", separately by {' and '.join(sample.cells.names)}"
    return " ".join(filter(None, [f"{opening}.", averaging(estimands), *details]))


def methods(estimands: Estimands, corrected: bool) -> list[str]:
    """The further sentences of a summary."""
    sentences = []
    if estimands.rules:
        sentences.append("Attributes whose combinations were restricted are compared within their common strata.")
    if estimands.fixed_set and estimands.clustered_by_item:
        sentences.append(
            f"The additive fit was rejected, so the {ITEMS[estimands.fixed_set.unit]} is a second cluster."
        )
    if corrected:
        sentences.append("Corrected estimates allow for response error (Clayton et al. 2023).")
    return sentences


def scope(estimands: Estimands) -> list[str]:
    """Notes on what the outcome is, and which profiles count."""
    notes = []
    if estimands.sample.kind == "rank":
        notes.append("The outcome is being ranked first. partworths uses the whole ranking.")
    if estimands.sample.opt_out is not None:
        notes.append("Opt-out rows are not profiles; where the opt-out won, no profile was chosen.")
    if estimands.drop_ties:
        notes.append("For each attribute, pairs that share its level are left out; n counts the profiles that remain.")
    return notes
