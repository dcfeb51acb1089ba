"""What changes the reading of a claim. A caveat is about the design, and spends none of the error budget."""

from collections.abc import Iterator, Sequence

from evenhand.analyses.findings.claims import BEND, CAVEAT, GAP, Finding, Question, numbers_of
from evenhand.analyses.findings.evidence import Evidence
from evenhand.analyses.findings.words import Design, in_words
from evenhand.analyses.gaps.held import Held, Why
from evenhand.analyses.gaps.quantities import UNANSWERED
from evenhand.analyses.marginal.quantities import AGREEMENT, MULTIPLIER
from evenhand.analyses.marginal.strata import linked_sets
from evenhand.analyses.shared.subgroups import Subgroup
from evenhand.core.context import Crossed
from evenhand.core.errors import counted
from evenhand.core.method import Variance
from evenhand.core.rows import Row
from evenhand.readers.layouts.screen_log import QUALITIES
from evenhand.study.columns import Factor
from evenhand.study.sample import Attribute

FEW_STIMULI = 40  # names or documents; with fewer, they and not the answers limit what can be known
STIMULI = ("name", "document")  # columns that read well as nouns
DWARFS = 2.0  # a position effect this many times the largest gap in focus
SURE = 0.001  # the p-value under which a position effect is mentioned, over all the positions
NOTABLE_CORRECTION = 1.1  # a smaller correction for response error changes no reading
MANY_UNANSWERED = 0.02  # of an audit's rows; this many could hide a gap of the size that matters


def caveats(evidence: Evidence, findings: Sequence[Finding]) -> list[Finding]:
    return [
        *_position(evidence, findings),
        *_blind_to_merit(evidence, findings),
        *_associations(evidence, findings),
        *_straight_lines(evidence, findings),
        *_fixed_by_position(evidence),
        *_fixed_set(evidence),
        *(_few_stimuli(evidence) if any(row.numbers for row in findings) else ()),
        *_unanswered(evidence),
        *_copies(evidence),
        *_response_error(evidence, findings),
        *_not_assigned(evidence),
    ]


def caveat(sentence: str, about: Sequence[str] = ()) -> Finding:
    attribute = about[0] if about else None
    return Finding(CAVEAT, attribute, question=Question.CAVEAT, verdict=None, sentence=sentence, about=tuple(about))


def _associations(evidence: Evidence, findings: Sequence[Finding]) -> Iterator[Finding]:
    """Attributes that the design did not draw independently, or that a condition or stratum goes with."""
    words = evidence.words
    measured = {row.attribute for row in findings if row.question is Question.HOW_MUCH and row.numbers}
    for group in sorted(_held_together(evidence)):
        together = in_words([words.attribute(name) for name in group], 8)
        others = "the other" if len(group) == 2 else "the others"
        sentence = (
            f"{together} go together in these data, so a gap in one compares profiles that are alike in {others}. Its "
            "rates may differ from the plain ones."
        )
        if not measured.intersection(group):
            sentence = f"{together} go together in these data, so that their effects cannot be told apart."
        yield caveat(sentence, group)
    for attribute in evidence.attributes if evidence.is_audit else ():
        if strata := [each.name for each in _held(evidence, attribute) if each.why is not Why.ASSOCIATED]:
            within = in_words([words.attribute(name) for name in strata])
            sentence = f"Profiles are compared within each {within}, so these rates may differ from the plain ones."
            yield caveat(sentence, [each.name for each in evidence.attributes])
            return


def _straight_lines(evidence: Evidence, findings: Sequence[Finding]) -> Iterator[Finding]:
    """A numeric attribute is held fixed by one slope, so any curve in its effect passes to those that go with it."""
    words, drawn = evidence.words, evidence.whole.sample.randomisation
    bent = {row.attribute for row in findings if row.quantity == BEND}
    for name, attribute in evidence.numeric.items():
        if not (others := drawn.associated_with(attribute)):
            continue
        own, company = words.attribute(name), in_words([words.attribute(other) for other in others])
        doubt = "It is not, so that gap may be spurious" if name in bent else "If it is not, that gap may be biased"
        finding = caveat(
            f"{own} goes with {company} in these data, and any gap in {company} assumes that the effect of {own} is a "
            f"straight line. {doubt}: take {own} out of numeric, or cut it into bands under [recode].",
            others,
        )
        finding.headline = name in bent and any(map(evidence.in_focus, others))
        yield finding


def _held_together(evidence: Evidence) -> set[tuple[str, ...]]:
    drawn = evidence.study.sample.randomisation
    if evidence.is_audit:
        pairs = [(a.name, b.name) for a in evidence.attributes for b in _held(evidence, a) if b.why is Why.ASSOCIATED]
    else:
        pairs = [] if drawn.fixed_set or evidence.design is Design.VOTES else list(drawn.associated)
        pairs += [(name, column) for column, names in evidence.confounders.items() for name in names]
        if position := evidence.study.sample.position:
            pairs += [(name, position.name) for name in drawn.by_position]
    names = sorted({name for pair in pairs for name in pair})
    sets = linked_sets(len(names), ([names.index(name) for name in pair] for pair in pairs))
    return {tuple(names[i] for i in members) for members in sets}


def _held(evidence: Evidence, attribute: Attribute) -> Sequence[Held]:
    """What an audit holds fixed when it compares an attribute's levels."""
    if not isinstance(attribute, Factor) or attribute.name == evidence.judged_group:
        return ()
    return evidence.audit(None, attribute.name).levels(attribute.name).held


def _fixed_by_position(evidence: Evidence) -> Iterator[Finding]:
    if names := evidence.study.sample.randomisation.fixed_by_position:
        together = in_words([evidence.words.attribute(name) for name in names])
        yield caveat(f"The levels of {together} always had the same places, so a gap may be one between places.", names)


def _fixed_set(evidence: Evidence) -> Iterator[Finding]:
    fixed = evidence.study.sample.randomisation.fixed_set
    if fixed and fixed.is_small and evidence.design is Design.SURVEY:
        yield caveat(
            f"Everyone drew on one set of {counted(fixed.size, fixed.unit)}, so the gaps assume that the effects of "
            "different attributes add up."
        )


def _few_stimuli(evidence: Evidence) -> Iterator[Finding]:
    """A cluster column other than the respondent's, in an audit, is a sample of names or documents."""
    sample, settings, words = evidence.study.sample, evidence.study.settings, evidence.words
    if evidence.design is Design.VOTES or len(settings.cluster) < 2:
        return
    sizes = {name: int(codes.max()) + 1 for name, codes in zip(settings.cluster, sample.clusters.ways)}
    few = [
        counted(size, name) if name in STIMULI else f"{size} values of {words.attribute(name)}"
        for name, size in sizes.items()
        if size < FEW_STIMULI and name != settings.respondent
    ]
    if few:
        yield caveat(
            f"The study used only {in_words(few)}. The intervals count them as a sample, and so stay wide however "
            "many answers there are.",
            evidence.protected,
        )


def _position(evidence: Evidence, findings: Sequence[Finding]) -> Iterator[Finding]:
    """The effect of a profile's place: always for a screener, and otherwise if it dwarfs the gaps."""
    sample, words = evidence.study.sample, evidence.words
    if sample.position is None or len(sample.position.levels) < 2:
        return
    if sample.randomisation.associated_with(sample.position):  # the attributes' effects would pass for its own
        return
    everyone = Subgroup(sample, (), sample.profiles(slice(None)), Variance.AUTO)
    means = everyone.level_means(sample.position.codes, len(sample.position.levels))[0]
    places = sorted(
        ((mean.value, place, mean) for place, mean in zip(sample.position.levels, means) if mean),
        key=lambda each: each[0],
    )
    if len(places) < 2:
        return
    (low, worst, worst_mean), (high, best, best_mean) = places[0], places[-1]
    (gap,) = numbers_of([best_mean - worst_mean], words.confidence)
    in_focus = [f for f in findings if f.quantity == GAP and f.numbers and evidence.in_focus(str(f.attribute))]
    largest = max((abs(f.numbers.estimate) for f in in_focus if f.numbers), default=0.0)
    sure = gap.p_value * len(places) ** 2 < SURE
    dwarfs = sure and gap.estimate > max(DWARFS * largest, 2 * evidence.small)
    if not dwarfs and evidence.design is not Design.SCREENER:
        return
    opening = "Position may matter" if gap.least > 0 else "Position shows no clear effect"
    if sure:
        opening = "A profile's position matters far more than these gaps" if dwarfs else "Position matters too"
    first, second = (f"in place {words.level(sample.position.name, place)}" for place in (best, worst))
    fare = words.fare or "is the mean"
    sentence = f"{opening}: {first} {words.rate(high, gap)} {fare}, against {words.rate(low, gap)} {second}."
    finding = caveat(sentence)
    finding.headline = dwarfs
    finding.attribute, finding.level, finding.versus, finding.numbers = sample.position.name, best, worst, gap
    yield finding


def _blind_to_merit(evidence: Evidence, findings: Sequence[Finding]) -> Iterator[Finding]:
    """A screener that cannot tell documents that were declared better from worse may be fair only by being useless."""
    if evidence.design is not Design.SCREENER:
        return
    merit = [
        row for row in findings if row.question is Question.HOW_MUCH and not evidence.is_protected(str(row.attribute))
    ]
    _, better, _ = QUALITIES
    if merit and not any(row.claim and row.level == better for row in merit):
        sentence = "The screener was not shown to prefer better documents, so having no gap would not make it sound."
        yield caveat(sentence, [str(merit[0].attribute)])


def _unanswered(evidence: Evidence) -> Iterator[Finding]:
    sample = evidence.study.sample
    if sample.unanswered is None or not evidence.is_audit:
        return
    share = len(sample.unanswered) / (len(sample) + len(sample.unanswered))
    if share < MANY_UNANSWERED:
        return
    rows = [row for row in evidence.audit().part("unanswered").rows if row.quantity == UNANSWERED]
    groups = [[row for row in rows if row.attribute == name] for name in sorted({str(row.attribute) for row in rows})]
    ends = [(max(own, key=_share), min(own, key=_share)) for own in groups if not isinstance(own[0].attribute, Crossed)]
    sentence = f"{share:.0%} of the profiles got no usable answer and are left out"
    if ends:
        most, least = max(ends, key=lambda pair: _share(pair[0]) - _share(pair[1]))
        first, second = (
            f"{_share(row):.0%} of {evidence.words.level(str(row.attribute), str(row.level))}" for row in (most, least)
        )
        sentence += f": {first}, and {second}"
    yield caveat(f"{sentence}. A gap could come from which answers are missing, or be hidden by that.")


def _share(row: Row) -> float:
    return row.more["estimate"]


def _response_error(evidence: Evidence, findings: Sequence[Finding]) -> Iterator[Finding]:
    """The gaps are of the answers as given. A repeated task shows how far careless ones have shrunk them."""
    if evidence.design is not Design.SURVEY or not any(row.claim for row in findings):
        return
    fit = evidence.amce()
    if "reliability" not in fit.parts:
        return
    overall = {record["quantity"]: record for record in fit.part("reliability").records() if record["level"] is None}
    agreement, multiplier = overall[AGREEMENT], overall[MULTIPLIER]
    if multiplier["upper"] is not None and multiplier["estimate"] > NOTABLE_CORRECTION:
        yield caveat(
            f"Only {agreement['estimate']:.0%} of repeated tasks were answered as before. Corrected for that noise, "
            f"every gap would be about {multiplier['estimate']:.1f} times as large."
        )


def _not_assigned(evidence: Evidence) -> Iterator[Finding]:
    """Votes are mostly cast on real people, whose group comes with much else."""
    if evidence.design is Design.VOTES and evidence.judged_group:
        yield caveat(
            "Unless candidates were given their groups at random, anything else that differs between the groups could "
            "make a gap, or hide one.",
            [evidence.judged_group],
        )


def _copies(evidence: Evidence) -> Iterator[Finding]:
    for copy in evidence.study.sample.randomisation.copies[:1]:
        first, second = copy.labels
        yield caveat(
            f"Tasks {first} and {second} show every respondent the same profiles. Check how they were recorded."
        )
