"""The report only prints findings, in words that fit the study."""

import html
import re

import docx
import numpy as np
import polars as pl

import evenhand as eh
from benchmarks.calibration.findings import conjoint, vignettes
from evenhand.workflows.example import example_plan


def text_of(path):
    return html.unescape(re.sub(r"<svg.*?</svg>|<style.*?</style>", "", path.read_text(), flags=re.DOTALL))


def test_every_point_before_the_data_is_a_finding_and_word_has_the_same(simulated, tmp_path):
    study = simulated.study.replace(protected="gender")
    sentences = set(eh.findings(study).table["sentence"])
    page = text_of(eh.report(study, tmp_path / "r.html"))
    assert sorted(re.findall(r"<li[^>]*>(.*?)</li>", page.partition('id="data"')[0])) == sorted(sentences)
    first_screen = page.partition("<nav>")[0]
    assert "“Man” is penalised" in first_screen and "Judge" not in first_screen
    document = docx.Document(eh.report(study, tmp_path / "r.docx"))
    assert sentences <= {paragraph.text for paragraph in document.paragraphs}
    assert len(document.inline_shapes) == (tmp_path / "r.html").read_text().count("<svg") and document.tables


def test_a_caveat_stands_once_beside_its_claim(tmp_path):
    rng = np.random.default_rng(0)
    degree = rng.integers(0, 2, 3000)
    name = np.where(degree, rng.choice(["A", "B"], 3000), rng.choice(["A", "B", "C"], 3000))
    frame = pl.DataFrame(
        {"job": np.arange(3000) // 3, "name": name, "degree": degree, "y": rng.random(3000) < 0.1 + 0.2 * degree}
    )
    roles = {"outcome": "y", "respondent": "job", "attributes": ["name", "degree"], "protected": "name"}
    page = text_of(eh.report(frame, tmp_path / "r.html", **roles)).partition('id="appendix"')[0]
    assert page.count("go together in these data") == 1 and "is penalised" not in page
    assert re.search(r"<li>name: no clear gap[^<]*<span class=\"caveat\">degree and name go together", page)


def test_words_fit_the_study(tmp_path):
    audit = text_of(eh.report(eh.simulate(example_plan("audit"), respondents=600).study, tmp_path / "a.html"))
    assert "600 vacancies" in audit and "respondent" not in audit.partition('id="appendix"')[0]
    ratings = text_of(eh.report(vignettes(np.random.default_rng(0), 100), tmp_path / "r.html"))
    assert not re.search("odds|percentage points", ratings) and "iscrimination" not in ratings


def test_only_what_applies_is_reported_and_a_note_stays_with_its_table(tmp_path):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"g": rng.integers(0, 2, 500), "y": rng.random(500) < 0.4})
    roles = {"outcome": "y", "independent_rows": True, "attributes": "g"}
    page = text_of(eh.report(frame, tmp_path / "a.html", **roles))
    assert "Local Law" not in page and "(disagreement)" not in page and "cannot show whether recipients differ" in page
    folds = text_of(eh.report(frame, tmp_path / "b.html", protected="g", **roles)).split("<details>")
    (fold,) = (each.partition("</details>")[0] for each in folds if "does not show compliance" in each)
    assert "as Local Law 144 lays them out" in fold and "does not show compliance" in fold


def test_too_many_cells_for_one_analysis_leave_the_others(tmp_path):
    study = conjoint(np.random.default_rng(0), 3000, [5, 5], arms=[1] * 300, tasks=3)
    page = text_of(eh.report(study, tmp_path / "r.html"))
    assert "There is no section on partworths" in page and "Marginal means (means)" in page


def test_an_audit_stands_though_its_attributes_are_too_many_to_cross(tmp_path):
    rng = np.random.default_rng(0)
    kind = rng.integers(0, 6, 3000)
    linked = {f"x{j}": (kind + rng.integers(0, 3, 3000)) % 6 for j in range(10)}
    columns = {"job": np.arange(3000) // 2, "race": np.arange(3000) % 2, "years": rng.integers(0, 9, 3000)}
    frame = pl.DataFrame(columns | linked | {"y": rng.random(3000) < 0.3 - 0.15 * columns["race"]})
    roles = {"outcome": "y", "respondent": "job", "attributes": ["race", "years", *linked], "numeric": "years"}
    page = text_of(eh.report(frame, tmp_path / "r.html", **roles, gaps={"attribute": "race"}))
    assert "“1” is penalised against “0”" in page and "years: no clear straight-line trend" in page
    assert re.search(r"<summary>\d+ combinations of levels never occur", page)
