"""Simulated audits, each with a known truth. They share no code with `simulate`."""

import numpy as np
import polars as pl
from scipy.special import expit

import evenhand as eh

YES_NO = {"outcome": "y", "outcome_type": "yes_no", "respondent": "id", "attributes": ["group"]}


def study_of(keys, **columns):
    return eh.Study(pl.DataFrame({name: np.ravel(values) for name, values in columns.items()}), **YES_NO | keys)


def callback_index(group, degree, career, penalty):
    return -1 - penalty * group + 0.55 * degree + 0.45 * career


def with_credentials(rng, penalty, vacancies=1200):
    """Two applications from each group. The chance of a callback is the normal distribution at `callback_index`."""
    job, place = np.indices((vacancies, 4))
    group, (degree, career) = place % 2, rng.integers(0, 2, (2, *job.shape))
    noise = 0.6 * rng.normal(size=(vacancies, 1)) + 0.8 * rng.normal(size=job.shape)
    y = noise < callback_index(group, degree, career, penalty)
    keys = {"attributes": ["group", "degree", "career"]}
    return study_of(keys, id=job, group=group, degree=degree, career=career, y=y * 1)


def sets_of_two_sizes(rng, sets=600):
    """Random picks from sets of 3 or 9. Group 1 is 15% of the small sets and 45% of the large."""
    sizes = rng.choice([3, 9], sets)
    owner = np.arange(sets).repeat(sizes)
    y = np.zeros(len(owner), int)
    y[np.cumsum(sizes) - sizes + rng.integers(0, sizes)] = 1
    group = rng.random(len(owner)) < np.where(sizes == 3, 0.15, 0.45)[owner]
    return study_of({"outcome_type": "choice"}, id=owner, group=group * 1, y=y)


def two_markets(rng, vacancies=1500):
    """Group 1 is commoner in the better market, and is penalised by 3 points in each."""
    job = np.arange(vacancies).repeat(2)
    market = job % 2
    group = (rng.random(len(job)) < 0.25 + 0.5 * market) * 1
    y = rng.random(len(job)) < 0.15 + 0.3 * market - 0.03 * group
    return study_of({"gaps": {"strata": "market"}}, id=job, market=market, group=group, y=y * 1)


def names_with_degrees(rng, vacancies=500):
    """Names do nothing. Group 0 always has a local degree, worth 20 points; group 2 never; and group 1 sometimes."""
    job, place = np.indices((vacancies, 4))
    group, local = np.array([0, 1, 1, 2])[place], (place < 2) * 1
    y = rng.random(job.shape) < 0.1 + 0.2 * local
    return study_of({"attributes": ["group", "local"]}, id=job, group=group, local=local, y=y * 1)


def repeated_prompts(rng, numbered=True, prompts=100, repeats=10):
    """No gap. Each prompt has a nearly fixed reply for each group; ten prompts make a unit."""
    prompt, repeat, group = np.indices((prompts, repeats, 2))
    y = (rng.random((prompts, 1, 2)) < 0.5) != (rng.random(prompt.shape) < 0.03)
    keys = {"gaps": {"unit": "unit"}} | ({"task": "repeat"} if numbered else {})
    return study_of(keys, id=prompt, repeat=repeat, unit=prompt // 10, group=group, y=y * 1)


def small_employers(rng, vacancies, sd, employers=300):
    """Pairs of applications. Employers' gaps have a mean of -5 points and the given standard deviation."""
    firm = np.arange(employers).repeat(rng.choice(vacancies, employers))
    job, group = np.indices((len(firm), 2))
    gap = -0.05 + sd * rng.uniform(-(3**0.5), 3**0.5, employers)[firm, None]
    y = rng.random(job.shape) < rng.uniform(0.35, 0.7, (len(firm), 1)) + gap * group
    return study_of({"gaps": {"unit": "firm"}}, id=job, firm=firm[job], group=group, y=y * 1)


def sparse_callbacks(rng, employers=15):
    """No gap anywhere. Each employer has ten vacancies, and most vacancies call nobody."""
    job = np.arange(10 * employers).repeat(4)
    y = rng.random(len(job)) < rng.beta(0.4, 5, 10 * employers)[job]
    return study_of({"gaps": {"unit": "firm"}}, id=job, firm=job // 10, group=rng.integers(0, 2, len(job)), y=y * 1)


def few_names(rng, names, vacancies=600):
    """No gap, but names differ, with a standard deviation of 0.3 in log-odds."""
    job, place = np.indices((vacancies, 4))
    group = place % 2
    name = group * names + rng.integers(0, names, job.shape)
    y = rng.random(job.shape) < expit(rng.normal(-1, 1, (vacancies, 1)) + rng.normal(0, 0.3, 2 * names)[name])
    return study_of({"cluster": ["id", "name"]}, id=job, name=name, group=group, y=y * 1)


def a_group_of_fifteen(rng, applications=600):
    """No gap; a degree adds 15 points. The base rate varies, since coverage with so few events jumps with it."""
    group, degree = (np.arange(applications) % 40 == 0) * 1, rng.integers(0, 2, applications)
    y = rng.random(applications) < rng.uniform(0.05, 0.4) + 0.15 * degree
    keys = {"attributes": ["group", "degree"], "gaps": {"covariates": "degree"}}
    return study_of(keys, id=np.arange(applications) // 2, group=group, degree=degree, y=y * 1)


def strong_rivals(rng, size=2, sets=1500, always=False, **keys):
    """No gap, but group 1 always meets a rival of the top grade; and if `always`, nobody else has that grade."""
    group, grade = rng.integers(0, 2, (sets, size)), rng.integers(0, 3 if always else 4, (sets, size))
    grade[np.roll(group, 1, axis=1) == 1] = 3
    return _competing(rng, group, grade, 0.5 * grade, keys)


def head_to_head_with_degrees(rng, sets=1500):
    """No gap. Each pair has both groups, and group 0 more often has the degree, so its rival more often lacks it."""
    group = rng.permuted(np.tile([0, 1], (sets, 1)), axis=1)
    degree = (rng.random(group.shape) < 0.8 - 0.5 * group) * 1
    return _competing(rng, group, degree, 1.5 * degree, {})


def unlike_opponents(rng, sets=1500):
    """Groups 0 and 1 are alike. They meet each other, but only group 0 also meets the penalised group 2."""
    group = rng.permuted(np.column_stack([np.zeros(sets, int), rng.integers(1, 3, sets)]), axis=1)
    return _competing(rng, group, rng.integers(0, 4, group.shape), -1.0 * (group == 2), {})


def _competing(rng, group, grade, utility, keys):
    """Ranks by the logit, with a further attribute that does nothing."""
    y = (-utility - rng.gumbel(size=group.shape)).argsort(axis=1).argsort(axis=1) + 1
    roles = {"outcome_type": "auto", "outcome_marks": "rank", "attributes": ["group", "grade", "town"]}
    columns = {"id": np.indices(group.shape)[0], "town": rng.integers(0, 12, group.shape)}
    return study_of(roles | {"protected": ["group"]} | keys, group=group, grade=grade, y=y, **columns)
