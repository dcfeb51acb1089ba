"""Tables and figures that go into a paper as they are."""

import shutil
import subprocess

import numpy as np
import openpyxl
import polars as pl
import pytest
from matplotlib.text import Text
from studies import one

import evenhand as eh
from evenhand.core.options.output import TableOptions
from evenhand.present.tables.layout import lay_out
from evenhand.present.tables.sizes import sizes, spanned


@pytest.fixture(scope="module")
def frame():
    rng, row = np.random.default_rng(0), np.arange(600)
    race, x, firm = rng.choice(["White", "Black", "Asian"], 600), rng.normal(size=600), row // 10
    y = x + rng.normal(size=600)
    columns = {"firm": firm, "year": row % 10, "race": race, "x": x, "y": y, "called": (y > 0) * 1, "pay": 5000 * y}
    groups = {"arm": firm % 2, "region": np.where(firm < 20, "North", "South")}
    return pl.DataFrame(columns | groups | {"z": np.where(row < 7, np.nan, rng.normal(size=600))})


@pytest.fixture(scope="module")
def study(frame):
    return eh.Study(frame, outcome="called", respondent="firm", attributes=["race"])


def foot(result, **options):
    return {line.cells[0]: list(filter(None, line.cells[1:])) for line in lay_out(result, TableOptions(**options)).foot}


def test_the_foot_counts_only_the_subgroups_that_are_shown(study, frame):
    means = eh.means(study, by=["region", "arm"])
    assert foot(means, across="arm")["Rows"] == ["300", "300"]
    assert foot(means.only(region="North"), across="arm") == {"Rows": ["100", "100"], "Respondents": ["10", "10"]}
    fits = eh.regress(frame, formula=["y ~ x", "y ~ race"], by="region").only(region="North")
    assert [name for name in foot(fits) if name.startswith("Rows")] == ["Rows, region: North"]


def test_the_foot_counts_each_way_of_clustering(frame):
    assert foot(eh.regress(frame, formula="y ~ x", cluster=["firm", "year"]))["Clusters"] == ["60 and 10"]


@pytest.mark.parametrize("weights", [[1, 1, 1, 5], [1, 1, 1, 3], [2, 2, 2, 2]])
def test_summary_statistics_use_the_weights(weights):
    values = np.array([1.0, 2.0, 4.0, 9.0])
    data, repeated = pl.DataFrame({"v": values, "w": np.array(weights) / 10}), np.repeat(values, weights)
    row = one(eh.describe(data, columns=["v"], weights="w"))
    assert row["median"] == np.median(repeated)
    assert row["sd"] == pytest.approx(repeated.std() * (4 / 3) ** 0.5)


def test_a_balance_table_takes_stars_for_its_differences(frame):
    balance = eh.describe(frame, columns=["y"], by="called")
    (line, *_) = lay_out(balance, TableOptions(stars=True, hide="p_value")).lines
    assert [cell.count("*") for cell in line.cells if "*" in cell] == [3]
    assert "***" in repr(eh.table(balance, stars=True))
    with pytest.raises(eh.SettingsError, match="no p-values"):
        eh.table(balance, stars=True, layout="long")


def test_stars_on_a_mean_say_what_they_test(study):
    assert "if its attribute had no effect" in repr(eh.table(eh.means(study), stars=True))
    assert "if its attribute had no effect" not in repr(eh.table(eh.amce(study), stars=True))


def test_combined_results_compare_within_each(study):
    results = {outcome: eh.amce(study, outcome=outcome, by="arm") for outcome in ("called", "y")}
    both = eh.combine(results)
    found = both.only(result="y", level="Black").compare("arm", 1, 0)
    assert one(found)["std_error"] == one(results["y"].compare("arm", 1, 0), level="Black")["std_error"]
    assert foot(both.compare("arm", 1, 0))["Rows"] == ["600", "600"]
    with pytest.raises(eh.SettingsError, match="cannot be subtracted"):
        both.compare("result", "y", "called")


def test_a_blank_marginal_effect_is_explained(frame):
    text = eh.regress(frame, formula=["y ~ x", "y ~ x * race"]).text()
    assert "left out where it equals the coefficient" in " ".join(text.split())
    assert "marginal effect" not in eh.regress(frame, formula=["y ~ x", "y ~ x + race"]).text()


def test_a_figure_has_every_model_and_its_reference(frame):
    def drawn(effect):
        figure = eh.plot(eh.regress(frame, formula=["called ~ race", f"called ~ race | {effect}"], family="logit"))
        return figure, [text.get_text().strip() for text in figure.legends[0].get_texts()]

    assert drawn("firm")[1] == ["Coefficient", "Conditional logit coefficient"]  # firms have ten rows
    figure, legend = drawn("year")
    assert legend == ["(1)", "(2)"]
    assert {"Coefficient (outcome: called)", "Asian"} <= {text.get_text() for text in figure.texts}
    both = eh.plot(
        eh.regress(frame, formula="y ~ race"), quantity=["coefficient", "marginal_effect"], column="quantity"
    )
    assert len(both.axes) == 2


def test_outcomes_in_different_units_have_their_own_axes(study, frame):
    outcomes = eh.combine({outcome: eh.amce(study, outcome=outcome) for outcome in ("called", "pay")})
    for result in (outcomes, eh.regress(frame, formula=["called ~ race", "pay ~ race"])):
        small, large = (np.ptp(axes.get_xlim()) for axes in eh.plot(result).axes)
        assert small < 1 < 1000 < large
    left, right = eh.plot(eh.amce(study, by="arm"), column="arm").axes
    assert left.get_xlim() == right.get_xlim()


def test_a_saved_regression_is_ready_to_cite(frame, tmp_path):
    fits = eh.regress(frame, formula=["y ~ race", "y ~ race + x | firm"])
    latex = eh.save(fits, tmp_path / "main 5%.tex", footnote="Source: R&D survey.").read_text()
    assert r"\label{tab:main-5-}" in latex and r"Source: R\&D survey." in latex
    lines = eh.save(fits, tmp_path / "main.md").read_text().splitlines()
    assert "| *race* |  |  |" in lines and "| \u2003Asian | ref. | ref. |" in lines
    assert "Side by side" in openpyxl.load_workbook(eh.save(fits, tmp_path / "main.xlsx")).sheetnames


def test_a_short_ledger_gives_its_reasons(frame):
    alone = frame.with_columns(pl.when(pl.int_range(600) == 599).then(99).otherwise("firm").alias("firm"))
    notes = " ".join(lay_out(eh.regress(alone, formula="y ~ z | firm")).notes)
    assert "7 rows: 'z' is blank" in notes and "with one row" in notes
    both = eh.regress(alone, formula=["y ~ z", "y ~ z | firm"])
    assert "In the model with most rows: Left out 7 rows: 'z' is blank." in lay_out(both).notes


@pytest.mark.parametrize(
    ("term", "meaning"),
    [
        ("I(x > 0 & arm == 1)", (pl.col("x") > 0) & (pl.col("arm") == 1)),
        ("I(x > 1 | !arm & year != 3)", (pl.col("x") > 1) | ((pl.col("arm") == 0) & (pl.col("year") != 3))),
        ('I(race %in% c("Black", "Asian"))', pl.col("race") != "White"),
        ("I(!year %in% c(1, 2))", ~pl.col("year").is_in([1, 2])),
    ],
)
def test_logical_terms_are_read_as_in_r(frame, term, meaning):
    data = frame.with_columns(meaning.cast(int).alias("meant"))
    found, wanted = (eh.regress(data, formula=f"y ~ {each} | firm^region").table for each in (term, "meant"))
    assert found["estimate"][0] == pytest.approx(wanted["estimate"][0])


@pytest.mark.parametrize(
    ("formula", "remedy"),
    [("y ~ poly(x, 2)", "powers"), ('y ~ relevel(race, ref="White")', "reference"), ("log(called) ~ x", "undefined")],
)
def test_a_refused_formula_names_its_remedy(frame, formula, remedy):
    with pytest.raises((eh.SettingsError, eh.DataError), match=remedy):
        eh.regress(frame, formula=formula)


def test_a_tiny_coefficient_has_an_exponent_and_is_not_zero(frame):
    fit = eh.regress(frame.with_columns(pl.col("x") * 1e14), formula="y ~ x")
    row = one(fit, quantity="coefficient", attribute="x")
    assert f"{row['estimate']:.2e}" in fit.text() and f"{row['std_error']:.2e}" in fit.text()


def test_a_model_keeps_its_column_when_only_leaves_it_no_rows(frame):
    formulas = ["y ~ x", "y ~ race", "y ~ race + x | firm"]
    combined = eh.combine({f"({n})": eh.regress(frame, formula=each) for n, each in enumerate(formulas, 1)})
    for result, name in ((eh.regress(frame, formula=formulas), "model"), (combined, "result")):
        facts = foot(result.only(attribute="race"))
        assert (facts["Rows"], facts["Further controls"]) == (["600"] * 3, ["Yes", "No", "Yes"])
        assert foot(result.only(**{name: ["(2)", "(3)"]}))["firm fixed effects"] == ["No", "Yes (60)"]


def test_a_balance_table_has_its_counts_at_the_foot_and_on_request(frame):
    balance = eh.describe(frame, columns=["x", "z"], by="region")
    table = lay_out(balance)
    assert table.headers[1:] == ["Mean (SE)", "Mean (SE)", "Difference (SE)", "p"]
    assert foot(balance) == {"Rows": ["200", "400"]}
    assert "Left out 7 blank values of 'z'." in table.notes
    assert [cell for cell in lay_out(balance, TableOptions(show="n")).lines[2].cells if cell.isdigit()] == [
        "193",
        "400",
    ]


def test_an_audit_by_subgroup_fits_the_page_and_keeps_its_verdicts(frame):
    def table(by):
        data = frame.with_columns(office=pl.format("Metropolitan-{}", pl.col("firm") % 4))
        return lay_out(eh.gaps(data, outcome="called", respondent="firm", attributes=["race"], by=by))

    two, four = table("arm"), table("office")
    assert two.spanners and spanned(sizes(two).least) < 40 and "Four-fifths rule: " in " ".join(two.notes)
    assert "Four-fifths rule" in four.headers  # in rows, since seven columns would overrun


@pytest.mark.parametrize("keys", [{"labels": {"xx": "X"}}, {"labels": {"I(xx^2)": "X"}}, {"levels": {"xx": ["a"]}}])
def test_a_label_for_no_column_is_an_error(frame, keys):
    with pytest.raises(eh.EvenhandError, match="no column.*'xx'"):
        eh.regress(frame, formula="y ~ I(x^2)", **keys)


def test_latex_says_when_it_needs_another_engine(frame, tmp_path):
    for label, says in (("Белый", True), ('"Café" ≥ 5', False)):
        result = eh.regress(frame, formula="y ~ race", level_labels={"race": {"White": label}})
        assert ("XeLaTeX" in eh.save(result, tmp_path / f"{says}.tex").read_text()) == says


def test_a_conditional_logit_alone_does_not_borrow_the_other_logits_fit(frame):
    both = eh.regress(frame, formula="called ~ x | firm", family="logit")
    alone = both.only("conditional_coefficient")
    assert "Pseudo-R²" in foot(both)
    assert "Pseudo-R²" not in foot(alone)
    assert "Pseudo-R²" not in str(alone)
    assert len(foot(eh.combine({"Both": both, "Alone": alone}))["Pseudo-R²"]) == 1


def test_classical_errors_of_a_conditional_logit_are_not_called_clustered(frame):
    model = {"formula": "called ~ x | firm", "family": "logit"}
    assert "clustered by 'firm'" in str(eh.regress(frame, **model))
    assert "clustered by" not in str(eh.regress(frame, **model, variance="model"))


def test_combined_tests_have_no_column_for_an_estimate(study):
    tests = eh.means(study, by="arm").part("tests")
    table = lay_out(eh.combine({"A": tests, "B": tests}), TableOptions(stars=True))
    assert table.headers[1:] == ["Statistic", "df", "p"] * 2
    assert all(table.lines[0].cells)


def test_a_workbook_takes_the_options_of_a_table(frame, tmp_path):
    fit = eh.regress(frame, formula="y ~ x")
    book = openpyxl.load_workbook(eh.save(fit, tmp_path / "t.xlsx", stars=True, digits=1, caption="=1+1"))
    cells = [cell for row in book["As printed"].values for cell in row if cell]
    slope = one(fit, quantity="coefficient", attribute="x")["estimate"]
    assert (cells[0], book.active["A1"].data_type) == ("=1+1", "s")
    assert f"{slope:.1f}***" in cells
    assert "* p < 0.05, ** p < 0.01, *** p < 0.001." in cells
    assert book["Table"]["D3"].value == pytest.approx(slope, abs=1e-12)


def test_a_figure_draws_no_empty_panel(frame):
    fits = {family: eh.regress(frame, formula="called ~ x | firm", family=family) for family in ("linear", "logit")}
    figure = eh.plot(eh.combine(fits), row="result", column="quantity")
    assert [axes.get_visible() for axes in figure.axes] == [True, False, True, True]
    assert sum("Conditional" in text.get_text() for text in figure.texts) == 1


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs pdflatex and pdftotext")
def test_wherever_a_long_table_breaks_its_foot_keeps_the_header_the_last_estimate_and_the_notes(frame, tmp_path):
    fits = eh.regress(frame, formula=["pay ~ C(year) + race * x", "pay ~ C(year) + race * x + z"])
    eh.save(fits.only("coefficient"), tmp_path / "t.tex")
    starts = range(20, 320, 10)
    body = "".join(rf"\null\vspace{{{start}pt}}\input{{t}}\clearpage" for start in starts)
    preamble = r"\documentclass{article}\usepackage{booktabs,longtable}"
    (tmp_path / "p.tex").write_text(rf"{preamble}\begin{{document}}{body}\end{{document}}")
    subprocess.run(["pdflatex", "-halt-on-error", "p"], cwd=tmp_path, capture_output=True, input=b"", check=True)
    text = subprocess.run(["pdftotext", "p.pdf", "-"], cwd=tmp_path, capture_output=True, text=True).stdout
    last_pages = [page for page in text.split("\f") if "Standard errors" in page]
    assert len(last_pages) == len(starts) < text.count("\f")
    assert all(word in page for page in last_pages for word in ("pay", "(Intercept)", "Rows"))


def test_a_panel_of_combined_results_is_titled_by_its_label_alone(frame):
    both = eh.combine({label: eh.regress(frame, formula="pay ~ race + x") for label in ("First", "Second")})
    figure = eh.plot(both, column="result")
    assert {"First", "Second"} <= {text.get_text() for text in figure.findobj(Text)}
