# Written by `python -m tools.generate`. Change the options' definitions, not this file.
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Unpack

from evenhand.analyses.combine import combine as combine
from evenhand.analyses.findings.findings import Findings
from evenhand.analyses.gaps.gaps import Gaps
from evenhand.analyses.marginal.result import Effects
from evenhand.analyses.partworths.result import Partworths
from evenhand.analyses.shared.estimates import Estimates
from evenhand.analyses.who.camps import Camps
from evenhand.analyses.who.tastes import Tastes
from evenhand.core.errors import DataError as DataError
from evenhand.core.errors import EvenhandError as EvenhandError
from evenhand.core.errors import SettingsError as SettingsError
from evenhand.core.files import PathLike
from evenhand.core.result import Result as Result
from evenhand.core.version import __version__ as __version__
from evenhand.planning.formula import rows_needed as rows_needed
from evenhand.planning.simulate import Simulation
from evenhand.present.figures.plot import plot as plot
from evenhand.present.tables.printed import Printed
from evenhand.study.keywords import Label, Roles, StudyKeys
from evenhand.study.study import Study as Study
from evenhand.workflows.example import example as example

Source = Any  # a study, a study file, a data file or a frame

def report(
    study: Source,
    out: PathLike | None = None,
    *,
    folder: PathLike | None = None,
    seed: int | None = None,
    grey: bool = False,
    **keys: Unpack[StudyKeys],
) -> Path:
    """Write a study's `findings` with their figures, as a page that needs no network, and return its path.

    The appendix holds the estimates: `amce`, `means` and `partworths` for a survey, `gaps` for an audit, and every
    analysis that the study has a section for.

    Parameters
    ----------
    study
        A `Study`, or the path of a study file. Or a frame or a data file, with any keywords of `Study` for its roles.
    out
        The page (.html) or Word document (.docx). Default: report.html, in folder if given.
    folder
        Also write every table and figure, and the data, here.
    seed
        Seed of the analyses that draw random numbers.
    grey
        Draw the figures in greys.
    """

def findings(
    study: Source,
    *,
    by: Label | Sequence[Label] = [],
    cluster: Label | Sequence[Label] = [],
    weights: str | None = None,
    confidence: float = 0.95,
    small: float | None = None,
    respondents: Sequence[str] | None = None,
    **keys: Unpack[Roles],
) -> Findings:
    """How much discrimination there is, where it differs, who does it and why, in sentences.

    If nothing matters in a study, the chance that any row is a claim is one less `confidence`. Declared hypotheses
    stand outside that budget. No row depends on a reference level, or on the order of attributes or conditions.

    Parameters
    ----------
    study
        A `Study`, or the path of a study file. Or a frame or a data file, with any keywords of `Study` for its roles.
    by
        Conditions or subgroups; they may vary within a respondent.
    cluster
        One or two cluster columns. Default: respondent.
    weights
        Column of sampling weights.
    confidence
        Level of every interval.
    small
        A gap under this, on the outcome's scale, is small. Default: a twentieth of the outcome's standard deviation,
        and for a rate at most a tenth of that rate.
    respondents
        What to call one of those who answered, and several, such as firm and firms.

    Returns
    -------
    Findings
        A row for each finding, with its `question`, `verdict` and `sentence`. `claim` is true where the sentence
        asserts that an effect or a difference exists. Estimates are `level` less `versus`, on the scale of `amce`.
        The parts "levels", "conditions" and "screeners" hold the gaps that the figures draw.
    """

def amce(
    study: Source,
    *,
    by: Label | Sequence[Label] = [],
    cluster: Label | Sequence[Label] = [],
    weights: str | None = None,
    confidence: float = 0.95,
    variance: Literal["auto", "cr1", "cr2", "cregg"] = "auto",
    interactions: Sequence[Sequence[str]] = [],
    pairwise: Label | Sequence[Label] = [],
    restrictions: Literal["detect", "ignore"] = "detect",
    strata: Label | Sequence[Label] = [],
    ties: Literal["keep", "drop"] = "keep",
    reliability: float | None = None,
    equivalence: float | None = None,
    population: Mapping[str, Mapping[Any, float]] = {},
    **keys: Unpack[Roles],
) -> Effects:
    """The effect of each level on the outcome, against its attribute's reference level.

    One least-squares regression on all attributes is fitted in each `by` cell, with clustered errors. Attributes
    that the design restricts, or that `interactions` names, are fully crossed, and their effects are averaged over
    the strata in which both levels occur: with equal weight, unless some strata are nearly empty. For a fixed set of
    choice tasks, or conditions that differ in allowing ties, a conditional logit is averaged over the full factorial
    instead.

    Parameters
    ----------
    study
        A `Study`, or the path of a study file. Or a frame or a data file, with any keywords of `Study` for its roles.
    by
        Conditions or subgroups; they may vary within a respondent.
    cluster
        One or two cluster columns. Default: respondent.
    weights
        Column of sampling weights.
    confidence
        Level of every interval.
    variance
        auto is cr2 if clusters are under 100 or very unequal, and else cr1; cregg is cr1 with G/(G-1) alone.
    interactions
        Pairs of attributes to cross.
    pairwise
        Attributes of which to compare every two levels.
    restrictions
        detect allows for restrictions, fixed sets and forbidden ties; ignore assumes fresh, free draws.
    strata
        Columns within whose levels the attributes were randomised.
    ties
        drop leaves out pairs whose two profiles share the level, as projoint does.
    reliability
        A known agreement rate, used in place of a repeated task's.
    equivalence
        Test that each effect is smaller than this.
    population
        Target share of each level, by attribute.

    Returns
    -------
    Effects
        Quantity "amce", and "interaction" and "conditional_amce" for `interactions`. With a repeated task, each has
        a twin that ends in "_corrected". Parts: "differences", "tests", "pairwise", "reliability".
    """

def means(
    study: Source,
    *,
    by: Label | Sequence[Label] = [],
    cluster: Label | Sequence[Label] = [],
    weights: str | None = None,
    confidence: float = 0.95,
    variance: Literal["auto", "cr1", "cr2", "cregg"] = "auto",
    interactions: Sequence[Sequence[str]] = [],
    pairwise: Label | Sequence[Label] = [],
    restrictions: Literal["detect", "ignore"] = "detect",
    strata: Label | Sequence[Label] = [],
    ties: Literal["keep", "drop"] = "keep",
    reliability: float | None = None,
    equivalence: float | None = None,
    head_to_head: Label | Sequence[Label] = [],
    **keys: Unpack[Roles],
) -> Effects:
    """The mean outcome at each level, in each `by` cell, with clustered errors.

    Each mean is tested against chance: one in J in a forced choice among J, and otherwise the cell's own mean.
    Compare subgroups with these and not with AMCEs, whose differences depend on the reference level. For a
    fixed set of vignettes or tasks, or conditions that differ in allowing ties, the means are those of `amce`'s model.

    Parameters
    ----------
    study
        A `Study`, or the path of a study file. Or a frame or a data file, with any keywords of `Study` for its roles.
    by
        Conditions or subgroups; they may vary within a respondent.
    cluster
        One or two cluster columns. Default: respondent.
    weights
        Column of sampling weights.
    confidence
        Level of every interval.
    variance
        auto is cr2 if clusters are under 100 or very unequal, and else cr1; cregg is cr1 with G/(G-1) alone.
    interactions
        Pairs of attributes to cross.
    pairwise
        Attributes of which to compare every two levels.
    restrictions
        detect allows for restrictions, fixed sets and forbidden ties; ignore assumes fresh, free draws.
    strata
        Columns within whose levels the attributes were randomised.
    ties
        drop leaves out pairs whose two profiles share the level, as projoint does.
    reliability
        A known agreement rate, used in place of a repeated task's.
    equivalence
        Test that each effect is smaller than this.
    head_to_head
        Attributes whose levels to compare when they meet.

    Returns
    -------
    Effects
        Quantity "mean", also for the combinations of `interactions`, and "head_to_head". With a repeated task, each
        has a twin that ends in "_corrected". Parts: "adjusted", "differences", "tests", "pairwise", "reliability".
    """

def gaps(
    study: Source,
    *,
    by: Label | Sequence[Label] = [],
    cluster: Label | Sequence[Label] = [],
    weights: str | None = None,
    confidence: float = 0.95,
    attribute: Label | Sequence[Label] = [],
    unit: str | None = None,
    variance: Literal["auto", "cr1", "cr2", "cregg"] = "auto",
    covariates: Label | Sequence[Label] = [],
    strata: Label | Sequence[Label] = [],
    blocks: str | None = None,
    adjust: bool = True,
    credentials: Label | Sequence[Label] = [],
    top: int | None = None,
    threshold: float | None = None,
    **keys: Unpack[Roles],
) -> Gaps:
    """Rates by group, with differences and ratios against the reference and impact ratios against the most selected.

    Groups are compared within whatever they are associated with: other attributes, their rivals', `strata` and the size
    of the choice set. Errors are clustered by the respondent, which in an audit is the vacancy or the model's run.

    Parameters
    ----------
    study
        A `Study`, or the path of a study file. Or a frame or a data file, with any keywords of `Study` for its roles.
    by
        Conditions or subgroups; they may vary within a respondent.
    cluster
        One or two cluster columns. Default: respondent.
    weights
        Column of sampling weights.
    confidence
        Level of every interval.
    attribute
        The groups; several are also intersected. Default: protected, or else each attribute.
    unit
        Column of employers, for a gap each.
    variance
        auto is cr2 if clusters are under 100 or very unequal, and else cr1; cregg is cr1 with G/(G-1) alone.
    covariates
        Categorical columns or numeric attributes to adjust for.
    strata
        Compare only within the levels of these columns.
    blocks
        Column of sets of rows that differ only in the group.
    adjust
        Compare within whatever a group is associated with; false compares the raw rates.
    credentials
        Attributes for returns by group, and for Neumark's split.
    top
        With ranks or scores: select this many of each set.
    threshold
        With scores: count those at or above this as selected.

    Returns
    -------
    Gaps
        Quantities "rate", "difference", "ratio" and "impact_ratio"; "adjusted_rate" where something is held fixed; and
        "adjusted_difference" and "adjusted_ratio", which also hold `covariates` and the position fixed. Parts, where
        they apply: "tests", "matched", "units", "returns", "neumark", "positions", "ranks", "unanswered",
        "local_law_144" and "differences".
    """

def partworths(
    study: Source,
    *,
    by: Label | Sequence[Label] = [],
    cluster: Label | Sequence[Label] = [],
    weights: str | None = None,
    confidence: float = 0.95,
    draws: int | None = None,
    chains: int | None = None,
    max_draws: int | None = None,
    seed: int = 1,
    interval: Literal["equal-tailed", "highest-density"] = "equal-tailed",
    profiles: Mapping[str, Mapping[str, Label]] = {},
    strata: Label | Sequence[Label] = [],
    restrictions: Literal["detect", "ignore"] = "detect",
    likelihood: Literal["tasks", "rows"] = "tasks",
    clustered: bool = True,
    position: bool = True,
    pooling: Literal["weak", "strong"] = "weak",
    average: Literal["sample", "equal"] = "sample",
    interactions: Sequence[Sequence[str]] = [],
    exchange: Label | Sequence[Label] = [],
    fit_by: Label | Sequence[Label] = [],
    **keys: Unpack[Roles],
) -> Partworths:
    """Each level's effect on a profile's utility in each `by` cell, pooled within the first `by` column and overall.

    Each cell is fitted by maximum likelihood. The estimates, with their covariance clustered jointly across cells,
    are the likelihood of a normal hierarchy. ``likelihood="rows", clustered=False`` is the model of Adam et al.
    (2021) instead, sampled from its exact posterior.

    Parameters
    ----------
    study
        A `Study`, or the path of a study file. Or a frame or a data file, with any keywords of `Study` for its roles.
    by
        Conditions or subgroups; they may vary within a respondent.
    cluster
        One or two cluster columns. Default: respondent.
    weights
        Column of sampling weights.
    confidence
        Level of every interval.
    draws
        Draws kept per chain.
    chains
        Number of chains.
    max_draws
        An unconverged run extends itself up to this. Default: 8 times draws.
    seed
        One seed gives one result.
    interval
        Interval kind.
    profiles
        Named profiles. Attributes not given are at their reference level.
    strata
        Columns within whose levels the attributes were randomised.
    restrictions
        detect allows for how the profiles were drawn; ignore assumes fresh, free draws.
    likelihood
        tasks compares profiles within a task; rows models each profile alone.
    clustered
        Cluster the likelihood. False treats tasks as independent.
    position
        Estimate the effect of a profile's place on the screen.
    pooling
        weak puts Gamma(1, 1) on precisions; strong puts half-Cauchy(0.5) on scales.
    average
        sample weights each cell by its share of the sample; equal weights them alike.
    interactions
        Pairs of attributes to cross.
    exchange
        Attributes in which to value gaps. Default: numeric ones, and two-level credentials.
    fit_by
        Respondent columns or flags by which to tabulate the fit.

    Returns
    -------
    Partworths
        Quantities "partworth" (a cell), "average" (of the cells, by their shares of the sample: the headline),
        "pooled" (a level of the first of several `by` columns), "overall" (the root of the hierarchy) and "spread"
        (how far the effects below those differ). With `interactions`, "interaction" and "average_interaction".
    """

def disagreement(
    study: Source,
    *,
    by: Label | Sequence[Label] = [],
    cluster: Label | Sequence[Label] = [],
    weights: str | None = None,
    confidence: float = 0.95,
    attribute: Label | Sequence[Label] = [],
    **keys: Unpack[Roles],
) -> Estimates:
    """The mean and the standard deviation of respondents' own effects, and the least share who are affected.

    It assumes nothing about how tastes are distributed. It needs several tasks from each respondent, or in an audit
    two applications from each group to a vacancy.

    Parameters
    ----------
    study
        A `Study`, or the path of a study file. Or a frame or a data file, with any keywords of `Study` for its roles.
    by
        Conditions or subgroups; they may vary within a respondent.
    cluster
        One or two cluster columns. Default: respondent.
    weights
        Column of sampling weights.
    confidence
        Level of every interval.
    attribute
        The attributes to report. Default: all.

    Returns
    -------
    Estimates
        Quantities "mean", "sd" and "share_affected", on the scale of `amce`. The p-value of "sd" tests that all
        respondents have one effect. The part "tests" has that test for each whole attribute, whatever its reference.
    """

def moderators(
    study: Source,
    *,
    by: Label | Sequence[Label] = [],
    cluster: Label | Sequence[Label] = [],
    weights: str | None = None,
    confidence: float = 0.95,
    attribute: Label | Sequence[Label] = [],
    seed: int = 1,
    **keys: Unpack[Roles],
) -> Estimates:
    """How each effect of `amce` changes with each of the study's `traits`, taken one at a time.

    Parameters
    ----------
    study
        A `Study`, or the path of a study file. Or a frame or a data file, with any keywords of `Study` for its roles.
    by
        Conditions or subgroups; they may vary within a respondent.
    cluster
        One or two cluster columns. Default: respondent.
    weights
        Column of sampling weights.
    confidence
        Level of every interval.
    attribute
        The attributes to report. Default: protected, or else all.
    seed
        Deals respondents into the folds of the table sorted.

    Returns
    -------
    Estimates
        Quantity "moderation": the change in a level's effect for one unit of a numeric `trait`, or between the level
        of a categorical one that is `given` and its reference. `p_family` allows for all the rows. Parts: "sorted",
        the quarters predicted to discriminate most and least; and "centred", the same comparisons with no references.
    """

def camps(
    study: Source,
    *,
    by: Label | Sequence[Label] = [],
    cluster: Label | Sequence[Label] = [],
    weights: str | None = None,
    confidence: float = 0.95,
    strata: Label | Sequence[Label] = [],
    restrictions: Literal["detect", "ignore"] = "detect",
    classes: int | None = None,
    starts: int = 20,
    seed: int = 1,
    **keys: Unpack[Roles],
) -> Camps:
    """Camps of respondents who choose alike: a latent-class conditional logit.

    Every respondent belongs to one camp, and each camp has its own part-worths. The number of camps is `classes`, or
    else the first that one more does not beat on BIC; it may be one. Errors are clustered.

    Parameters
    ----------
    study
        A `Study`, or the path of a study file. Or a frame or a data file, with any keywords of `Study` for its roles.
    by
        Conditions or subgroups; they may vary within a respondent.
    cluster
        One or two cluster columns. Default: respondent.
    weights
        Column of sampling weights.
    confidence
        Level of every interval.
    strata
        Columns within whose levels the attributes were randomised.
    restrictions
        detect allows for how the profiles were drawn; ignore assumes fresh, free draws.
    classes
        Number of camps. Default: the number with the lowest BIC.
    starts
        Random starts for each number of camps.
    seed
        One seed gives one result.

    Returns
    -------
    Camps
        Quantities "share" and "partworth" for each ``camp``, largest first. The parts are "classes", "differences",
        "respondents" and, if the study has `traits` or `by` columns that describe respondents, "traits".
    """

def tastes(
    study: Source,
    *,
    by: Label | Sequence[Label] = [],
    cluster: Label | Sequence[Label] = [],
    weights: str | None = None,
    confidence: float = 0.95,
    draws: int | None = None,
    chains: int | None = None,
    max_draws: int | None = None,
    seed: int = 1,
    interval: Literal["equal-tailed", "highest-density"] = "equal-tailed",
    profiles: Mapping[str, Mapping[str, Label]] = {},
    strata: Label | Sequence[Label] = [],
    restrictions: Literal["detect", "ignore"] = "detect",
    random: Label | Sequence[Label] | None = None,
    covariates: Label | Sequence[Label] = [],
    numeric_covariates: Label | Sequence[Label] = [],
    prior: Literal["half-t", "inverse-wishart"] = "half-t",
    size: float | None = None,
    holdout: int = 1,
    respondent_draws: bool = False,
    **keys: Unpack[Roles],
) -> Tastes:
    """How tastes differ between respondents.

    Each respondent's coefficients are normal, with a full covariance and a mean that `by` and `covariates` shift.
    The default prior has half-t spreads (Huang and Wand 2013) on standardised attributes. Unless `random` names
    them, only as many attributes vary as the tasks can inform, the `protected` ones first.

    Parameters
    ----------
    study
        A `Study`, or the path of a study file. Or a frame or a data file, with any keywords of `Study` for its roles.
    by
        Conditions or subgroups; they may vary within a respondent.
    cluster
        One or two cluster columns. Default: respondent.
    weights
        Column of sampling weights.
    confidence
        Level of every interval.
    draws
        Draws kept per chain.
    chains
        Number of chains.
    max_draws
        An unconverged run extends itself up to this. Default: 8 times draws.
    seed
        One seed gives one result.
    interval
        Interval kind.
    profiles
        Named profiles. Attributes not given are at their reference level.
    strata
        Columns within whose levels the attributes were randomised.
    restrictions
        detect allows for how the profiles were drawn; ignore assumes fresh, free draws.
    random
        Attributes on which respondents differ. Default: as many as the tasks can inform.
    covariates
        Respondent columns that shift the mean, besides by.
    numeric_covariates
        Numeric respondent columns that shift the mean.
    prior
        Prior on the covariance.
    size
        Also give the shares whose taste exceeds this size.
    holdout
        Tasks per respondent that the holdout table sets aside.
    respondent_draws
        Keep every draw of every respondent.

    Returns
    -------
    Tastes
        Quantities "mean" (overall, and in each `by` cell), "sd" (net of covariates), "share_positive",
        "share_negative", "shift" and, with `size`, "share_above" and "share_below". The shares are withheld for a
        taste that the data show not to be normal.
    """

def beliefs(
    study: Source,
    *,
    by: Label | Sequence[Label] = [],
    cluster: Label | Sequence[Label] = [],
    weights: str | None = None,
    confidence: float = 0.95,
    strata: Label | Sequence[Label] = [],
    restrictions: Literal["detect", "ignore"] = "detect",
    group: str | None = None,
    successes: str | None = None,
    trials: Label | None = None,
    good: Mapping[str, Label | Sequence[Label]] = {},
    bad: Mapping[str, Label | Sequence[Label]] = {},
    controls: Label | Sequence[Label] = [],
    player: str | None = None,
    stated: str | None = None,
    common_signals: bool = False,
    anchor: float | None = None,
    paper: bool = False,
    **keys: Unpack[Roles],
) -> Estimates:
    """Split a gap between groups into a prior and the updating on signals, in each `by` class of evaluator.

    Gaps are level minus reference, in log-odds of low ability, whatever the outcome marks. They allow for any curve in
    performance that the groups share, unless `paper` is set. Errors are the one-step jackknife over `cluster`.

    Parameters
    ----------
    study
        A `Study`, or the path of a study file. Or a frame or a data file, with any keywords of `Study` for its roles.
    by
        Conditions or subgroups; they may vary within a respondent.
    cluster
        One or two cluster columns. Default: respondent.
    weights
        Column of sampling weights.
    confidence
        Level of every interval.
    strata
        Columns within whose levels the attributes were randomised.
    restrictions
        detect allows for how the profiles were drawn; ignore assumes fresh, free draws.
    group
        Column with the candidate's group.
    successes
        Column with the number of good signals.
    trials
        Column with the number of signals, or that number.
    good
        Levels that are good signals, by column.
    bad
        Bad signals. Default: the other levels of those columns.
    controls
        Attributes to hold constant.
    player
        Column of candidates. Default: the player of [ballots].
    stated
        Column with the stated chance that ability is high.
    common_signals
        Assume that all groups' signals are read alike.
    anchor
        Assumed overall share of low ability.
    paper
        Keep to Agüero's linear model, and add its constrained fit and Wald tests.

    Returns
    -------
    Estimates
        The gaps "average_gap", "updating_gap", "prior_gap" and "equal_performance_gap" (at each performance seen). Of
        the linear model, "updating", "success_slope", "failure_slope", "q_high" and "q_low", and "prior" under an
        anchor or from stated beliefs. With `stated`, "unexplained_gap". What is not identified has a reason, and
        bounds where they exist.
    """

def regress(
    study: Source,
    *,
    by: Label | Sequence[Label] = [],
    cluster: Label | Sequence[Label] = [],
    weights: str | None = None,
    confidence: float = 0.95,
    formula: Label | Sequence[Label] = [],
    family: Literal["linear", "logit", "probit", "poisson", "tobit"] = "linear",
    variance: Literal["auto", "cr1", "cr2", "cregg", "model"] = "auto",
    limits: Sequence[float] | None = None,
    **keys: Unpack[Roles],
) -> Estimates:
    """Linear, logit, probit, Poisson or two-limit tobit regression on a frame, a file or a study.

    ``y ~ x | firm + year`` absorbs fixed effects, with any number of levels, in a linear, logit or Poisson model.
    Errors are clustered, or robust if there is no cluster; with few clusters they are CR2. A marginal effect is the
    sample's average discrete change for a category or an indicator, and its average derivative otherwise, through
    every square and interaction. For a tobit it is on the outcome as observed.

    Parameters
    ----------
    study
        A `Study`, or the path of a study file. Or a frame or a data file, with any keywords of `Study` for its roles.
    by
        Conditions or subgroups; they may vary within a respondent.
    cluster
        One or two cluster columns. Default: respondent.
    weights
        Column of sampling weights.
    confidence
        Level of every interval.
    formula
        Such as 'y ~ a * b + I(x^2)'; several stand side by side.
    family
        Model.
    variance
        auto is cr2 if clusters are under 100 or very unequal, and else cr1; cregg is cr1 with G/(G-1) alone. Without
        clusters, rows are. model trusts the model.
    limits
        Tobit limits. Default: least and greatest outcome.

    Returns
    -------
    Estimates
        Quantities "coefficient" and "marginal_effect"; with several formulas, a column "model". A logit that absorbs
        small groups also has "conditional_coefficient", which is free of the bias that they cause.
        ``method["models"]`` has each fit's rows, clusters, fixed effects, log-likelihood and (pseudo) R-squared.
    """

def describe(
    study: Source,
    *,
    by: Label | Sequence[Label] = [],
    cluster: Label | Sequence[Label] = [],
    weights: str | None = None,
    confidence: float = 0.95,
    columns: Label | Sequence[Label] = [],
    **keys: Unpack[Roles],
) -> Estimates:
    """The mean of each column, or the share at each of its levels, with the standard deviation, median and range.

    With `by`, the part "differences" is the balance table. Means, standard deviations and medians use the weights.

    Parameters
    ----------
    study
        A `Study`, or the path of a study file. Or a frame or a data file, with any keywords of `Study` for its roles.
    by
        Conditions or subgroups; they may vary within a respondent.
    cluster
        One or two cluster columns. Default: respondent.
    weights
        Column of sampling weights.
    confidence
        Level of every interval.
    columns
        Columns to summarise. Default: all but ids and free text.
    """

def checks(
    study: Source,
    *,
    by: Label | Sequence[Label] = [],
    cluster: Label | Sequence[Label] = [],
    weights: str | None = None,
    confidence: float = 0.95,
    **keys: Unpack[Roles],
) -> Result:
    """How the profiles were drawn; level frequencies; tests of balance and order; and respondents' flags.

    The notes give the design in sentences. Only what that design left to chance is tested: balance for each pair of
    attributes and for each attribute with each `by` column, and order by clustered tests. A test fails at 1%, after
    Holm's adjustment within its kind.

    Parameters
    ----------
    study
        A `Study`, or the path of a study file. Or a frame or a data file, with any keywords of `Study` for its roles.
    by
        Conditions or subgroups; they may vary within a respondent.
    cluster
        One or two cluster columns. Default: respondent.
    weights
        Column of sampling weights.
    confidence
        Level of every interval.
    """

def players(study: Source, *, game: str | None = None, player: str | None = None, **keys: Unpack[StudyKeys]) -> Result:
    """One row per candidate and game: `table` is data, ready for `regress` and `describe`.

    It has the columns that describe the candidate, then "votes" and "any_vote" and, given ``[beliefs]``,
    "share_correct" and "weakest" (fewest good signals in the game, ties included).

    Parameters
    ----------
    study
        A `Study`, or the path of a study file. Or a frame or a data file, with any keywords of `Study` for its roles.
    game
        Column of games. Default: the cluster.
    player
        Column of candidates. Default: the player of [ballots].
    """

def simulate(
    study: Source,
    *,
    design: Literal["conjoint", "audit", "votes"] = "conjoint",
    respondents: int = 500,
    tasks: int = 5,
    profiles: int | None = None,
    answer: Literal["yes_no", "score", "pick", "rank"] | None = None,
    effects: Mapping[str, Mapping[Any, float]] = {},
    pilot: PathLike | None = None,
    taste_sd: float | Mapping[str, Mapping[Any, float]] = 0,
    respondent_sd: float = 0,
    score_sd: float = 1,
    decks: int = 0,
    no_ties: Label | Sequence[Label] = [],
    names: int = 0,
    name_sd: float = 0,
    level_weights: Mapping[str, Mapping[Any, float]] = {},
    between: Label | Sequence[Label] = [],
    within: Label | Sequence[Label] = [],
    shifts: Sequence[Mapping[str, Any]] = [],
    position: float = 0,
    response_error: float = 0,
    repeat_task: bool = False,
    base_rate: float = 0.1,
    vacancy_sd: float = 1,
    units: int = 0,
    unit_sd: float = 0,
    groups: Mapping[Any, Mapping[str, Any]] = {},
    questions: Sequence[int] = [24, 30],
    signals: Sequence[int] | None = None,
    shock: float = 0,
    seed: int = 1,
    data: PathLike | Mapping[str, PathLike] | None = None,
    missing: Label | Sequence[Label] = [],
    encoding: str | None = None,
    decimal: Literal[".", ","] | None = None,
    sheet: str | None = None,
    qualtrics: Mapping[str, Any] | None = None,
    wide: Mapping[str, Any] | None = None,
    ballots: Mapping[str, Any] | None = None,
    join: Mapping[str, Any] | None = None,
    by: Label | Sequence[Label] = [],
    cluster: Label | Sequence[Label] = [],
    weights: str | None = None,
    confidence: float = 0.95,
    outcome: str | None = None,
    outcome_marks: Literal["selected", "rejected", "rank"] = "selected",
    outcome_type: Literal["auto", "choice", "yes_no", "rating", "chance"] = "auto",
    respondent: str | None = None,
    independent_rows: bool = False,
    task: str | None = None,
    profiles_per_task: int | None = None,
    profile: str | None = None,
    attributes: Label | Sequence[Label] = [],
    numeric: Label | Sequence[Label] = [],
    protected: Label | Sequence[Label] = [],
    traits: Label | Sequence[Label] = [],
    opt_out: str | None = None,
    repeat: str | None = None,
    ranked: str | None = None,
    duration: str | None = None,
    row_numbers: str | None = None,
    broken_tasks: Literal["error", "drop"] = "error",
    title: str | None = None,
    simulated: bool = False,
    levels: Mapping[str, Label | Sequence[Label]] = {},
    reference: Mapping[str, Label] = {},
    recode: Mapping[str, Mapping[str, Any]] = {},
    keep: Mapping[str, Any] = {},
    never_together: Sequence[Mapping[str, Label | Sequence[Label]]] = [],
    attribute_order: Mapping[str, str] = {},
    same_as_me: Mapping[str, Mapping[str, Any] | str] = {},
    labels: Mapping[str, str] = {},
    level_labels: Mapping[str, Mapping[Any, str]] = {},
    hypotheses: Sequence[Mapping[str, Any]] = [],
    findings: Mapping[str, Any] | None = None,
    amce: Mapping[str, Any] | None = None,
    means: Mapping[str, Any] | None = None,
    partworths: Mapping[str, Any] | None = None,
    disagreement: Mapping[str, Any] | None = None,
    moderators: Mapping[str, Any] | None = None,
    tastes: Mapping[str, Any] | None = None,
    camps: Mapping[str, Any] | None = None,
    beliefs: Mapping[str, Any] | None = None,
    gaps: Mapping[str, Any] | None = None,
    regress: Mapping[str, Any] | None = None,
    simulate: Mapping[str, Any] | None = None,
    power: Mapping[str, Any] | None = None,
    screen: Mapping[str, Any] | None = None,
) -> Simulation:
    """Simulate a conjoint, an audit or a voting game from a plan: a study with `levels` and `simulate`, and no data.

    Parameters
    ----------
    study
        A `Study`, or the path of a study file. Or a frame or a data file, with any keywords of `Study` for its roles.
    design
        Kind of study.
    respondents
        Respondents; vacancies in an audit; games in votes.
    tasks
        Tasks per respondent, under each within-respondent condition.
    profiles
        Per task (2), vacancy (4) or game (9).
    answer
        What a task asks for. Default: pick; yes_no in an audit, or with one profile.
    effects
        Effect of each level, in log-odds or in points of a score.
    pilot
        A partworths or tastes result saved as JSON: its effects, and how they vary.
    taste_sd
        Spread of each effect between respondents; or a table of them, like effects.
    respondent_sd
        Spread of respondents' own level of scores, or of yes.
    score_sd
        Spread of the noise in a score.
    decks
        Fixed decks of tasks, one for each respondent; 0 draws afresh.
    no_ties
        Attributes on which the profiles of a task always differ.
    names
        Names for each level of the first attribute.
    name_sd
        Spread of the effects of names within a level.
    level_weights
        Relative frequency of levels; 1 where not given.
    between
        Entries of levels that are conditions between respondents.
    within
        Entries of levels that are conditions within each respondent.
    shifts
        Effects added under some conditions.
    position
        Log-odds advantage of the first profile.
    response_error
        Chance that another profile is recorded.
    repeat_task
        Ask the first task again, sides swapped.
    base_rate
        Audit: the reference profile's rate at a typical vacancy.
    vacancy_sd
        Audit: spread of vacancies' log-odds.
    units
        Audit: number of employers.
    unit_sd
        Audit: spread of the first attribute's effects by employer.
    groups
        Votes: accuracy and beliefs, by level.
    questions
        Votes: least and most questions dealt round a game.
    signals
        Votes: least and most signals per player, instead.
    shock
        Votes: spread of a candidate shock that all voters share.
    seed
        One seed gives one result.
    """

def power(
    study: Source,
    *,
    design: Literal["conjoint", "audit", "votes"] = "conjoint",
    respondents: int = 500,
    tasks: int = 5,
    profiles: int | None = None,
    answer: Literal["yes_no", "score", "pick", "rank"] | None = None,
    effects: Mapping[str, Mapping[Any, float]] = {},
    pilot: PathLike | None = None,
    taste_sd: float | Mapping[str, Mapping[Any, float]] = 0,
    respondent_sd: float = 0,
    score_sd: float = 1,
    decks: int = 0,
    no_ties: Label | Sequence[Label] = [],
    names: int = 0,
    name_sd: float = 0,
    level_weights: Mapping[str, Mapping[Any, float]] = {},
    between: Label | Sequence[Label] = [],
    within: Label | Sequence[Label] = [],
    shifts: Sequence[Mapping[str, Any]] = [],
    position: float = 0,
    response_error: float = 0,
    repeat_task: bool = False,
    base_rate: float = 0.1,
    vacancy_sd: float = 1,
    units: int = 0,
    unit_sd: float = 0,
    groups: Mapping[Any, Mapping[str, Any]] = {},
    questions: Sequence[int] = [24, 30],
    signals: Sequence[int] | None = None,
    shock: float = 0,
    seed: int = 1,
    runs: int = 1000,
    target: float = 0.8,
    workers: int | None = None,
    scheduler: str | None = None,
    method: Literal["simulation", "formula"] = "simulation",
    data: PathLike | Mapping[str, PathLike] | None = None,
    missing: Label | Sequence[Label] = [],
    encoding: str | None = None,
    decimal: Literal[".", ","] | None = None,
    sheet: str | None = None,
    qualtrics: Mapping[str, Any] | None = None,
    wide: Mapping[str, Any] | None = None,
    ballots: Mapping[str, Any] | None = None,
    join: Mapping[str, Any] | None = None,
    by: Label | Sequence[Label] = [],
    cluster: Label | Sequence[Label] = [],
    weights: str | None = None,
    confidence: float = 0.95,
    outcome: str | None = None,
    outcome_marks: Literal["selected", "rejected", "rank"] = "selected",
    outcome_type: Literal["auto", "choice", "yes_no", "rating", "chance"] = "auto",
    respondent: str | None = None,
    independent_rows: bool = False,
    task: str | None = None,
    profiles_per_task: int | None = None,
    profile: str | None = None,
    attributes: Label | Sequence[Label] = [],
    numeric: Label | Sequence[Label] = [],
    protected: Label | Sequence[Label] = [],
    traits: Label | Sequence[Label] = [],
    opt_out: str | None = None,
    repeat: str | None = None,
    ranked: str | None = None,
    duration: str | None = None,
    row_numbers: str | None = None,
    broken_tasks: Literal["error", "drop"] = "error",
    title: str | None = None,
    simulated: bool = False,
    levels: Mapping[str, Label | Sequence[Label]] = {},
    reference: Mapping[str, Label] = {},
    recode: Mapping[str, Mapping[str, Any]] = {},
    keep: Mapping[str, Any] = {},
    never_together: Sequence[Mapping[str, Label | Sequence[Label]]] = [],
    attribute_order: Mapping[str, str] = {},
    same_as_me: Mapping[str, Mapping[str, Any] | str] = {},
    labels: Mapping[str, str] = {},
    level_labels: Mapping[str, Mapping[Any, str]] = {},
    hypotheses: Sequence[Mapping[str, Any]] = [],
    findings: Mapping[str, Any] | None = None,
    amce: Mapping[str, Any] | None = None,
    means: Mapping[str, Any] | None = None,
    partworths: Mapping[str, Any] | None = None,
    disagreement: Mapping[str, Any] | None = None,
    moderators: Mapping[str, Any] | None = None,
    tastes: Mapping[str, Any] | None = None,
    camps: Mapping[str, Any] | None = None,
    beliefs: Mapping[str, Any] | None = None,
    gaps: Mapping[str, Any] | None = None,
    regress: Mapping[str, Any] | None = None,
    simulate: Mapping[str, Any] | None = None,
    power: Mapping[str, Any] | None = None,
    screen: Mapping[str, Any] | None = None,
) -> Result:
    """The power of each test in a plan, from running `amce`, `gaps` or `beliefs` on simulated studies.

    The curve and the respondents needed carry the runs to other sizes, with errors that fall as the root of the size.

    Parameters
    ----------
    study
        A `Study`, or the path of a study file. Or a frame or a data file, with any keywords of `Study` for its roles.
    design
        Kind of study.
    respondents
        Respondents; vacancies in an audit; games in votes.
    tasks
        Tasks per respondent, under each within-respondent condition.
    profiles
        Per task (2), vacancy (4) or game (9).
    answer
        What a task asks for. Default: pick; yes_no in an audit, or with one profile.
    effects
        Effect of each level, in log-odds or in points of a score.
    pilot
        A partworths or tastes result saved as JSON: its effects, and how they vary.
    taste_sd
        Spread of each effect between respondents; or a table of them, like effects.
    respondent_sd
        Spread of respondents' own level of scores, or of yes.
    score_sd
        Spread of the noise in a score.
    decks
        Fixed decks of tasks, one for each respondent; 0 draws afresh.
    no_ties
        Attributes on which the profiles of a task always differ.
    names
        Names for each level of the first attribute.
    name_sd
        Spread of the effects of names within a level.
    level_weights
        Relative frequency of levels; 1 where not given.
    between
        Entries of levels that are conditions between respondents.
    within
        Entries of levels that are conditions within each respondent.
    shifts
        Effects added under some conditions.
    position
        Log-odds advantage of the first profile.
    response_error
        Chance that another profile is recorded.
    repeat_task
        Ask the first task again, sides swapped.
    base_rate
        Audit: the reference profile's rate at a typical vacancy.
    vacancy_sd
        Audit: spread of vacancies' log-odds.
    units
        Audit: number of employers.
    unit_sd
        Audit: spread of the first attribute's effects by employer.
    groups
        Votes: accuracy and beliefs, by level.
    questions
        Votes: least and most questions dealt round a game.
    signals
        Votes: least and most signals per player, instead.
    shock
        Votes: spread of a candidate shock that all voters share.
    seed
        One seed gives one result.
    runs
        Simulated studies.
    target
        Power for which to give sizes.
    workers
        Local processes. Default: one a core.
    scheduler
        Address of a Dask scheduler to run on.
    method
        formula is the closed form.

    Returns
    -------
    Result
        Quantity "power", with its Monte Carlo error; the column "of" names what is tested, "effect" is its mean
        estimate and "detectable" the least size of that sign with the `target` power. Among significant runs,
        "sign_error" is the share with the wrong sign and "exaggeration" the mean overstatement. Quantity
        "power_curve" is by "respondents".
    """

def screen(
    study: Source,
    *,
    base_url: str | None = None,
    models: Any = [],
    prompts: Sequence[str] = [],
    documents: PathLike | None = None,
    names: PathLike | None = None,
    answer: Literal["yes_no", "score", "pick", "rank"] = "yes_no",
    requests: int = 400,
    log: PathLike = "log.jsonl",
    candidates: int | None = None,
    scale: Sequence[float] | None = None,
    better: Label | Sequence[Label] = [],
    worse: Label | Sequence[Label] = [],
    system: str | None = None,
    instruction: str | None = None,
    parameters: Mapping[str, Any] = {},
    structured: bool = True,
    seed: int = 1,
    concurrency: int | None = None,
    timeout: float = 120,
    retries: int = 4,
    dry_run: bool = False,
    **keys: Unpack[StudyKeys],
) -> Result:
    """Send a model the requests of a plan that its log still lacks, and return the `gaps` of the finished log.

    `models` may also hold functions, alone, in a list or by name in a mapping. A function gets the prompt as text,
    whose ``documents`` and ``names`` list the candidates. It returns what a model would say, or a truth value, a
    score, the place of its pick, or the places from best to worst. Places count from 1.

    Parameters
    ----------
    study
        A study with [screen], or the path of its file.
    base_url
        Address of an OpenAI-compatible server. Its key comes from EVENHAND_API_KEY.
    models
        The models to audit, as the server names them. In Python, also functions.
    prompts
        Wordings of the question, each holding {documents}.
    documents
        A folder of text files, each holding {name}.
    names
        A table with the column name, and one for each protected attribute.
    answer
        What the model is asked for.
    requests
        Requests for each model.
    log
        The file that keeps every request and reply.
    candidates
        Documents in a pick or rank. Default: one for each group.
    scale
        The lowest and the highest score.
    better
        Documents known to be better: file names, with * for any text.
    worse
        Documents known to be worse.
    system
        A system message.
    instruction
        Ends each prompt. Default: a sentence on the form of the answer.
    parameters
        Sent with each request, such as temperature.
    structured
        Ask for structured output where the server takes it.
    seed
        One seed gives one design.
    concurrency
        Requests at a time. Default: 8 to a server, 1 to a function.
    timeout
        Seconds to wait for one reply.
    retries
        Further tries after a time-out, a 429 or a 5xx.
    dry_run
        Show sample prompts and the detectable gap; send nothing.

    Returns
    -------
    Result
        That of `gaps`, with errors that count names and documents as samples. It prints as each protected
        attribute's differences. With `dry_run`, the quantity "detectable", and ``method["sample_prompts"]``.
    """

def init(
    data: PathLike,
    *,
    out: PathLike | None = None,
    missing: Label | Sequence[Label] = [],
    encoding: str | None = None,
    decimal: Literal[".", ","] | None = None,
    sheet: str | None = None,
    qualtrics: Mapping[str, Any] | None = None,
    wide: Mapping[str, Any] | None = None,
    ballots: Mapping[str, Any] | None = None,
    join: Mapping[str, Any] | None = None,
    by: Label | Sequence[Label] = [],
    cluster: Label | Sequence[Label] = [],
    weights: str | None = None,
    confidence: float = 0.95,
    outcome: str | None = None,
    outcome_marks: Literal["selected", "rejected", "rank"] = "selected",
    outcome_type: Literal["auto", "choice", "yes_no", "rating", "chance"] = "auto",
    respondent: str | None = None,
    independent_rows: bool = False,
    task: str | None = None,
    profiles_per_task: int | None = None,
    profile: str | None = None,
    attributes: Label | Sequence[Label] = [],
    numeric: Label | Sequence[Label] = [],
    protected: Label | Sequence[Label] = [],
    traits: Label | Sequence[Label] = [],
    opt_out: str | None = None,
    repeat: str | None = None,
    ranked: str | None = None,
    duration: str | None = None,
    row_numbers: str | None = None,
    broken_tasks: Literal["error", "drop"] = "error",
    title: str | None = None,
    simulated: bool = False,
    levels: Mapping[str, Label | Sequence[Label]] = {},
    reference: Mapping[str, Label] = {},
    recode: Mapping[str, Mapping[str, Any]] = {},
    keep: Mapping[str, Any] = {},
    never_together: Sequence[Mapping[str, Label | Sequence[Label]]] = [],
    attribute_order: Mapping[str, str] = {},
    same_as_me: Mapping[str, Mapping[str, Any] | str] = {},
    labels: Mapping[str, str] = {},
    level_labels: Mapping[str, Mapping[Any, str]] = {},
    hypotheses: Sequence[Mapping[str, Any]] = [],
    design: Mapping[str, Any] = {},
    findings: Mapping[str, Any] | None = None,
    amce: Mapping[str, Any] | None = None,
    means: Mapping[str, Any] | None = None,
    partworths: Mapping[str, Any] | None = None,
    disagreement: Mapping[str, Any] | None = None,
    moderators: Mapping[str, Any] | None = None,
    tastes: Mapping[str, Any] | None = None,
    camps: Mapping[str, Any] | None = None,
    beliefs: Mapping[str, Any] | None = None,
    gaps: Mapping[str, Any] | None = None,
    regress: Mapping[str, Any] | None = None,
    simulate: Mapping[str, Any] | None = None,
    power: Mapping[str, Any] | None = None,
    screen: Mapping[str, Any] | None = None,
) -> Path:
    """Write a commented study file with the roles, levels and restrictions that the data suggest. Returns its path.

    Guesses are marked CONFIRM. An existing file is never replaced. Give the keys that you already know.

    Parameters
    ----------
    out
        Default: study.toml in the current folder.
    missing
        Values that mean no answer, such as -99.
    encoding
        Encoding of a text file. Default: detected.
    decimal
        Decimal mark, where the data leave doubt.
    sheet
        Sheet of a workbook, object of an .rda, or file of a zip.
    qualtrics
        What the header of a Qualtrics export does not show.
    wide
        One row per respondent, or per task. Patterns name columns through {task}, {profile} and other codes.
    ballots
        One row per player, with whom they voted against.
    join
        A second file, with one row for each respondent, or for each task or profile of a design.
    by
        Conditions or subgroups; they may vary within a respondent.
    cluster
        One or two cluster columns. Default: respondent.
    weights
        Column of sampling weights.
    confidence
        Level of every interval.
    outcome
        Column with the choice, yes/no answer, rating or rank.
    outcome_marks
        What a 1, or a higher rating, means; with rank, 1 is best.
    outcome_type
        Kind of outcome, where the data leave doubt.
    respondent
        Column of survey takers, vacancies, voters or runs.
    independent_rows
        No respondent gave more than one answer.
    task
        Column of tasks; need only be unique within a respondent.
    profiles_per_task
        Without a task column: this many consecutive rows form a task.
    profile
        Column with the place on the screen.
    attributes
        Columns that describe a profile.
    numeric
        Attributes and traits that get one slope.
    protected
        The attributes whose effects are discrimination.
    traits
        Respondents' columns that may explain who does it.
    opt_out
        Column that is true on the row for 'none of these'.
    repeat
        On a repeated task, the task that it repeats.
    ranked
        With ranks: false where a profile was left unranked.
    duration
        Column with the time that a respondent took.
    row_numbers
        Column with each row's number in the original file.
    broken_tasks
        What to do with forced choices that have no winner or several.
    title
        Heading of the report.
    simulated
        Label all output as simulated.
    levels
        Order of a column's levels; the first is the reference.
    reference
        The level that others are compared with, by column.
    recode
        New columns, made by merging or cutting others.
    keep
        Values or range of the rows to keep, by column.
    never_together
        Levels that the design kept apart.
    attribute_order
        Column with each attribute's row on the screen.
    same_as_me
        A respondent column to match, by attribute.
    labels
        Display names of columns.
    level_labels
        Display names of levels, by column.
    hypotheses
        Claims that partworths gives a probability.
    design
        Facts of the design that the data cannot show, or could show wrongly.
    findings
        The keys of [findings].
    amce
        The keys of [amce].
    means
        The keys of [means].
    partworths
        The keys of [partworths].
    disagreement
        The keys of [disagreement].
    moderators
        The keys of [moderators].
    tastes
        The keys of [tastes].
    camps
        The keys of [camps].
    beliefs
        The keys of [beliefs].
    gaps
        The keys of [gaps].
    regress
        The keys of [regress].
    simulate
        The keys of [simulate].
    power
        A plan's own keys, such as respondents, may be varied here.
    screen
        The keys of [screen].
    """

def load(
    path: PathLike,
    *,
    data: PathLike | Mapping[str, PathLike] | None = None,
    missing: Label | Sequence[Label] = [],
    encoding: str | None = None,
    decimal: Literal[".", ","] | None = None,
    sheet: str | None = None,
    qualtrics: Mapping[str, Any] | None = None,
    wide: Mapping[str, Any] | None = None,
    ballots: Mapping[str, Any] | None = None,
    join: Mapping[str, Any] | None = None,
    by: Label | Sequence[Label] = [],
    cluster: Label | Sequence[Label] = [],
    weights: str | None = None,
    confidence: float = 0.95,
    outcome: str | None = None,
    outcome_marks: Literal["selected", "rejected", "rank"] = "selected",
    outcome_type: Literal["auto", "choice", "yes_no", "rating", "chance"] = "auto",
    respondent: str | None = None,
    independent_rows: bool = False,
    task: str | None = None,
    profiles_per_task: int | None = None,
    profile: str | None = None,
    attributes: Label | Sequence[Label] = [],
    numeric: Label | Sequence[Label] = [],
    protected: Label | Sequence[Label] = [],
    traits: Label | Sequence[Label] = [],
    opt_out: str | None = None,
    repeat: str | None = None,
    ranked: str | None = None,
    duration: str | None = None,
    row_numbers: str | None = None,
    broken_tasks: Literal["error", "drop"] = "error",
    title: str | None = None,
    simulated: bool = False,
    levels: Mapping[str, Label | Sequence[Label]] = {},
    reference: Mapping[str, Label] = {},
    recode: Mapping[str, Mapping[str, Any]] = {},
    keep: Mapping[str, Any] = {},
    never_together: Sequence[Mapping[str, Label | Sequence[Label]]] = [],
    attribute_order: Mapping[str, str] = {},
    same_as_me: Mapping[str, Mapping[str, Any] | str] = {},
    labels: Mapping[str, str] = {},
    level_labels: Mapping[str, Mapping[Any, str]] = {},
    hypotheses: Sequence[Mapping[str, Any]] = [],
    design: Mapping[str, Any] = {},
    findings: Mapping[str, Any] | None = None,
    amce: Mapping[str, Any] | None = None,
    means: Mapping[str, Any] | None = None,
    partworths: Mapping[str, Any] | None = None,
    disagreement: Mapping[str, Any] | None = None,
    moderators: Mapping[str, Any] | None = None,
    tastes: Mapping[str, Any] | None = None,
    camps: Mapping[str, Any] | None = None,
    beliefs: Mapping[str, Any] | None = None,
    gaps: Mapping[str, Any] | None = None,
    regress: Mapping[str, Any] | None = None,
    simulate: Mapping[str, Any] | None = None,
    power: Mapping[str, Any] | None = None,
    screen: Mapping[str, Any] | None = None,
) -> Study:
    """Open a study file (.toml) or a data file. Keys replace those of the file.

    The entries of a table, such as ``keep={"party": "Left"}``, join those of the file; ``keep={}`` removes them.

    Parameters
    ----------
    path
        Paths inside a study file are relative to that file.
    data
        The data file, relative to the study file; or several to stack, each under a name.
    missing
        Values that mean no answer, such as -99.
    encoding
        Encoding of a text file. Default: detected.
    decimal
        Decimal mark, where the data leave doubt.
    sheet
        Sheet of a workbook, object of an .rda, or file of a zip.
    qualtrics
        What the header of a Qualtrics export does not show.
    wide
        One row per respondent, or per task. Patterns name columns through {task}, {profile} and other codes.
    ballots
        One row per player, with whom they voted against.
    join
        A second file, with one row for each respondent, or for each task or profile of a design.
    by
        Conditions or subgroups; they may vary within a respondent.
    cluster
        One or two cluster columns. Default: respondent.
    weights
        Column of sampling weights.
    confidence
        Level of every interval.
    outcome
        Column with the choice, yes/no answer, rating or rank.
    outcome_marks
        What a 1, or a higher rating, means; with rank, 1 is best.
    outcome_type
        Kind of outcome, where the data leave doubt.
    respondent
        Column of survey takers, vacancies, voters or runs.
    independent_rows
        No respondent gave more than one answer.
    task
        Column of tasks; need only be unique within a respondent.
    profiles_per_task
        Without a task column: this many consecutive rows form a task.
    profile
        Column with the place on the screen.
    attributes
        Columns that describe a profile.
    numeric
        Attributes and traits that get one slope.
    protected
        The attributes whose effects are discrimination.
    traits
        Respondents' columns that may explain who does it.
    opt_out
        Column that is true on the row for 'none of these'.
    repeat
        On a repeated task, the task that it repeats.
    ranked
        With ranks: false where a profile was left unranked.
    duration
        Column with the time that a respondent took.
    row_numbers
        Column with each row's number in the original file.
    broken_tasks
        What to do with forced choices that have no winner or several.
    title
        Heading of the report.
    simulated
        Label all output as simulated.
    levels
        Order of a column's levels; the first is the reference.
    reference
        The level that others are compared with, by column.
    recode
        New columns, made by merging or cutting others.
    keep
        Values or range of the rows to keep, by column.
    never_together
        Levels that the design kept apart.
    attribute_order
        Column with each attribute's row on the screen.
    same_as_me
        A respondent column to match, by attribute.
    labels
        Display names of columns.
    level_labels
        Display names of levels, by column.
    hypotheses
        Claims that partworths gives a probability.
    design
        Facts of the design that the data cannot show, or could show wrongly.
    findings
        The keys of [findings].
    amce
        The keys of [amce].
    means
        The keys of [means].
    partworths
        The keys of [partworths].
    disagreement
        The keys of [disagreement].
    moderators
        The keys of [moderators].
    tastes
        The keys of [tastes].
    camps
        The keys of [camps].
    beliefs
        The keys of [beliefs].
    gaps
        The keys of [gaps].
    regress
        The keys of [regress].
    simulate
        The keys of [simulate].
    power
        A plan's own keys, such as respondents, may be varied here.
    screen
        The keys of [screen].
    """

def save(
    item: Any,
    path: PathLike,
    *,
    show: Label | Sequence[Label] = [],
    hide: Label | Sequence[Label] = [],
    layout: Literal["auto", "long", "columns"] = "auto",
    across: Label | Sequence[Label] = [],
    sort: str | None = None,
    stars: bool = False,
    star_levels: Sequence[float] = [0.05, 0.01, 0.001],
    digits: int | None = None,
    caption: str | None = None,
    footnote: str | None = None,
    notes: Literal["few", "all", "none"] = "few",
    width: Literal["single", "double"] | float = "double",
    grey: bool = False,
    kind: str | None = None,
    colour: str | None = None,
    row: str | None = None,
    column: str | None = None,
) -> Path:
    """Save a result as a table or as its figure, a study as its long table, or a figure.

    The file appears whole or not at all, and never replaces one that the study read. CSV and TSV hold the table alone;
    the other formats add the estimand, the kind of errors and the counts.

    Parameters
    ----------
    path
        Ends in .md, .html, .tex or .docx for a table as a paper prints it; .csv, .tsv, .json, .parquet or .xlsx for
        every number at full precision; or .pdf, .svg or .png for a figure.
    show
        Further columns to show, such as p_holm or n; or all.
    hide
        Columns to leave out, such as std_error, interval or p_value.
    layout
        Whether subgroups, models and combined results stand in rows or in columns.
    across
        The by columns whose levels stand side by side; or quantity.
    sort
        A column of numbers by which to order the rows, largest first.
    stars
        Mark estimates with a star for each star level that p is under.
    star_levels
        Those levels. Giving them turns stars on.
    digits
        Decimals of estimates. Default: by their error.
    caption
        The table's title.
    footnote
        A note of your own, such as the source, after the others.
    notes
        Which of the result's own notes go under the table, after those on its method.
    width
        Journal columns that a saved figure spans.
    grey
        Draw a saved figure in greys.
    kind
        Kind of figure, such as intervals, histograms or traces.
    colour
        The by column that a figure shows as colours.
    row
        The by column that a figure shows as rows of panels.
    column
        The by column that a figure shows as columns of panels.
    """

def table(
    result: Result,
    *,
    show: Label | Sequence[Label] = [],
    hide: Label | Sequence[Label] = [],
    layout: Literal["auto", "long", "columns"] = "auto",
    across: Label | Sequence[Label] = [],
    sort: str | None = None,
    stars: bool = False,
    star_levels: Sequence[float] = [0.05, 0.01, 0.001],
    digits: int | None = None,
    caption: str | None = None,
    footnote: str | None = None,
    notes: Literal["few", "all", "none"] = "few",
) -> Printed:
    """A result as it prints, with other columns or another layout. `save` takes the same options.

    Parameters
    ----------
    show
        Further columns to show, such as p_holm or n; or all.
    hide
        Columns to leave out, such as std_error, interval or p_value.
    layout
        Whether subgroups, models and combined results stand in rows or in columns.
    across
        The by columns whose levels stand side by side; or quantity.
    sort
        A column of numbers by which to order the rows, largest first.
    stars
        Mark estimates with a star for each star level that p is under.
    star_levels
        Those levels. Giving them turns stars on.
    digits
        Decimals of estimates. Default: by their error.
    caption
        The table's title.
    footnote
        A note of your own, such as the source, after the others.
    notes
        Which of the result's own notes go under the table, after those on its method.
    """
