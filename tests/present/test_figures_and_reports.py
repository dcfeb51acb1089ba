"""Figures and reports, with labels that must stay text."""

import json
import re
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from awkward import AWKWARD
from polars.testing import assert_frame_equal
from studies import DATA, conjoint, needs_data

import evenhand as eh
from evenhand.workflows.example import example_plan


def test_labels_stay_text_in_a_report_that_needs_no_network(awkward, tmp_path):
    page = eh.report(awkward, tmp_path / "r.html").read_text()
    assert not re.search(r"<(b|i|script|link|img)\b|(src|href)=\"(?!#)|times more likely", page)
    figures = [ElementTree.fromstring(svg) for svg in re.findall(r"<svg.*?</svg>", page, re.DOTALL)]
    assert set(AWKWARD[:5]) <= {text.strip() for text in figures[0].itertext()}
    assert page.index('id="findings"') < page.index("<svg") < page.index('id="data"') < page.index('id="methods"')


@pytest.mark.parametrize("width", ["single", "double"])
def test_long_labels_stay_inside_a_figure(result, width):
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    figure = eh.plot(result, width=width, grey=True)
    renderer = FigureCanvasAgg(figure).get_renderer()
    box = figure.get_tightbbox(renderer)
    assert box.x0 >= 0 and box.x1 <= figure.get_figwidth() and box.y0 >= 0 and box.y1 <= figure.get_figheight()
    edge = figure.axes[0].get_window_extent(renderer).x0
    assert all(text.get_window_extent(renderer).x1 < edge for text in figure.texts if text.get_ha() == "left")


def test_each_number_that_is_described_has_its_own_axis():
    rng = np.random.default_rng(0)
    columns = {"age": rng.normal(40, 5, 200), "pay": rng.normal(5e4, 1e4, 200), "sex": ["F", "M"] * 100}
    frame = pl.DataFrame(columns | {"city": rng.choice(["A", "B"], 200)})
    age, pay, shares = (axes.get_xlim() for axes in eh.plot(eh.describe(frame)).axes)
    assert 35 < age[0] < age[1] < 45 and pay[0] > 4e4 and 0 < shares[0] < shares[1] < 1
    axis = [text.get_text() for text in eh.plot(eh.regress(frame, formula="pay ~ age", labels={"pay": "Wage"})).texts]
    assert any("outcome: Wage" in text for text in axis)


def test_display_labels(simulated):
    study = simulated.study.replace(
        labels={"gender": "Sex", "arm": "Arm"}, level_labels={"gender": {"Man": "Male"}, "arm": {"B": "Treated"}}
    )
    result = eh.means(study)
    assert all(word in repr(result) for word in ("Sex", "Male", "Treated")) and "Man" in result.table["level"]
    assert "Male" in [text.get_text() for text in eh.plot(result).texts]


def test_only_keeps_rows_with_their_draws_and_notes(simulated, tmp_path):
    fit = eh.partworths(simulated.study)
    some = fit.only("partworth", "average", attribute="Job", level=["Cook", "Judge"])
    assert some.table.height == 10 and set(some.table["attribute"]) == {"job"} and some.notes == fit.notes
    assert np.median(some.draws, axis=(1, 2)) == pytest.approx(some.table["estimate"].to_numpy())
    assert "clustered by respondent" in eh.save(some, tmp_path / "t.tex").read_text()
    corrected = eh.means(simulated.study, by=[], reliability=0.8).only("mean_corrected")
    assert "Mean, corrected" in [text.get_text() for text in eh.plot(corrected).texts]
    with pytest.raises(eh.SettingsError, match="Did you mean 'average'"):
        fit.only("averages")
    with pytest.raises(eh.SettingsError, match="No row has all"):
        fit.only(attribute="job", level="Man")


def test_every_table_can_be_shown_and_every_estimate_drawn(simulated, tmp_path):
    study, audit, votes = simulated.study, *(eh.simulate(example_plan(name)).study for name in ("audit", "votes"))
    results = [
        eh.partworths(study),
        eh.tastes(study, draws=30, max_draws=30, chains=2),
        eh.amce(study, interactions=[["gender", "job"]], reliability=0.8),
        eh.means(study, head_to_head="job"),
        eh.checks(study),
        eh.gaps(audit),
        eh.beliefs(votes, by="voter_race", paper=True),
        eh.regress(eh.players(votes), formula=["votes ~ race", "votes ~ race + share_correct"], family="poisson"),
        eh.describe(eh.players(votes), by="race"),
        eh.power(example_plan("votes"), runs=10),
    ]
    for whole in results:
        for each in (whole, *map(whole.part, whole.parts)):
            assert (
                each.method["title"] in repr(each)
                and json.loads(eh.save(each, tmp_path / "t.json").read_text())["table"]
            )
            if each.table["estimate"].is_not_null().any():
                assert any(axes.has_data() for axes in eh.plot(each).axes), each.method["table"]
    fit = results[0]
    assert len(eh.plot(fit, row="arm", column="topic").axes) == 4
    assert eh.plot(fit.odds_ratios()).axes[0].get_xscale() == "log"
    assert len(eh.plot(fit.compare("arm", "B", "A"), kind="histograms").axes) == 8
    for suffix, start in ((".pdf", b"%PDF"), (".png", b"\x89PNG"), (".svg", b"<?xml")):
        assert eh.save(fit, tmp_path / f"f{suffix}").read_bytes().startswith(start)


def rerun_gives_the_same(study, tmp_path):
    first = eh.report(study, folder=tmp_path / "first").parent
    second = eh.report(first / "study.toml", folder=tmp_path / "second").parent
    tables = [file.name for file in first.glob("*.csv") if "worst" not in file.name]  # which gives the file's own rows
    assert tables and list(first.glob("*.pdf"))
    for name in tables:
        assert_frame_equal(
            pl.read_csv(first / name, infer_schema_length=None), pl.read_csv(second / name, infer_schema_length=None)
        )
    return first


@pytest.mark.parametrize("name", ["audit", "votes"])
def test_a_reports_folder_reruns(name, tmp_path):
    folder = rerun_gives_the_same(eh.simulate(example_plan(name)).study, tmp_path)
    with pytest.raises(eh.EvenhandError, match="inputs are never replaced"):
        eh.report(folder / "study.toml", folder=folder)
    with pytest.raises(eh.SettingsError, match="already holds other files"):
        eh.report(folder / "study.toml", folder=tmp_path)


def test_a_folder_keeps_refusals_and_the_variables_of_a_regression(tmp_path):
    data = eh.simulate(eh.Study(levels={"race": ["W", "B"]}, simulate={"design": "audit"}))
    row = pl.int_range(pl.len())
    frame = data.table.with_columns(pl.when(row % 17 > 0).then("callback"), wage=row % 5)
    folder = rerun_gives_the_same(eh.Study(frame, **data.keys, regress={"formula": "callback ~ race + wage"}), tmp_path)
    assert (folder / "gaps_unanswered.csv").exists() and (folder / "regress.csv").exists()


@needs_data
def test_a_raw_exports_folder_reruns(tmp_path):
    rerun_gives_the_same(eh.load(DATA / "communities_qualtrics" / "export.csv", by="flagged"), tmp_path)


@needs_data
@pytest.mark.parametrize(
    ("name", "by"),
    [("mayor_candidates", ["party_shown", "resp_party"]), ("immigration", []), ("candidates_by_office", ["office"])],
)
def test_reports_on_real_conjoints(name, by, tmp_path):
    page = eh.report(conjoint(name, by=by), tmp_path / "r.html").read_text()
    assert "The run converged" in page and "There is no" not in page and page.count("<svg") >= 5
