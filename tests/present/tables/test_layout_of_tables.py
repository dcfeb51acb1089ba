"""What a printed table shows, and where."""

import re
import shutil
import subprocess
from dataclasses import replace

import docx
import numpy as np
import openpyxl
import polars as pl
import pytest
from studies import one

import evenhand as eh
from evenhand.core.column import Column, Form, Role
from evenhand.core.options.output import TableOptions
from evenhand.present.tables.layout import lay_out
from evenhand.present.tables.table import Kind

FORMULAS = ["y ~ race", "y ~ race + z", "y ~ race * x | firm"]


@pytest.fixture(scope="module")
def panel():
    rng = np.random.default_rng(0)
    firm, race, x = np.arange(400) // 10, rng.choice(["White", "Black"], 400), rng.normal(size=400)
    z = np.where(firm < 20, rng.normal(size=400), np.nan)
    y = rng.normal(size=400) - (race == "Black")
    return pl.DataFrame({"firm": firm, "race": race, "x": x, "z": z, "y": y, "called": y > 0, "arm": firm % 2})


@pytest.fixture(scope="module")
def models(panel):
    return eh.regress(panel, formula=FORMULAS, cluster="firm", levels={"race": ["White", "Black"]})


def laid_out(result, **options):
    return lay_out(result, TableOptions(**options))


def lines_of(table, label):
    """The values of the first row with this label, and of the lines under it."""
    lines = [*table.lines, *table.foot]
    start = next(i for i, line in enumerate(lines) if line.cells[0] == label and not line.is_heading)
    end = next((i for i in range(start + 1, len(lines)) if lines[i].kind is not Kind.UNDER), len(lines))
    return [list(line.cells[1:]) for line in lines[start:end]]


def test_the_default_has_one_p_value_and_the_rest_come_on_request(simulated):
    result = eh.amce(simulated.study, by=[])
    assert laid_out(result).headers == ["", "AMCE", "SE", "95% interval", "p"]
    assert laid_out(result, show=["N", "p_holm"], hide="std_error").headers[2:] == [
        "95% interval",
        "p",
        "p (Holm)",
        "n",
    ]
    assert {"df", "p (BH)", "Within ±"} <= set(laid_out(result, show="all").headers)
    estimate = one(result, level="Man")["estimate"]
    assert lines_of(laid_out(result, digits=1), "Man")[0][0] == f"{estimate:.1f}"
    assert lines_of(laid_out(result), "Woman") == [["ref.", "", "", ""]]


def test_an_analysis_declares_how_its_own_columns_are_shown(simulated):
    result = eh.amce(simulated.study, by=[])
    own = {"p_own": pl.col("p_value") / 2, "working": 1.5, "verdict": pl.lit("unclear"), "size": 1200}
    columns = (
        Column("p_own", "p (own)", Role.TEST, Form.P_VALUE),
        Column("working", role=Role.ON_REQUEST),
        Column("verdict"),
    )
    method = replace(result.method, columns=(*result.method.columns, *columns))
    table = laid_out(replace(result, content=result.content.with_columns(**own), method=method))
    assert table.headers[4:] == ["p (own)", "Verdict", "Size"]
    assert lines_of(table, "Man")[0][3:] == ["<0.001", "unclear", "1,200"]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("t.md", {"show": "p_holmm"}, "Did you mean 'p_holm'"),
        ("t.md", {"hide": "level"}, "no column to hide"),
        ("t.md", {"hide": ["estimate", "std_error", "interval", "p_value"]}, "leaves no numbers"),
        ("t.md", {"layout": "columns"}, "no subgroups"),
        ("t.md", {"across": "arm"}, "no by column 'arm'"),
        ("t.md", {"grey": True}, "is a table, so 'grey' cannot apply"),
        ("t.csv", {"stars": True}, "cannot apply"),
        ("t.png", {"stars": True}, "is a figure, so 'stars' cannot apply"),
    ],
)
def test_an_option_that_cannot_take_effect_is_an_error(simulated, tmp_path, name, options, message):
    with pytest.raises(eh.SettingsError, match=message):
        eh.save(eh.amce(simulated.study, by=[]), tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_subgroups_stand_in_columns_with_their_difference(simulated):
    result = eh.amce(simulated.study, by="arm")
    table, difference = laid_out(result), one(result.differences(), level="Man")
    found = [one(result, arm="A", level="Man"), one(result, arm="B", level="Man"), difference]
    assert [spanner.text for spanner in table.spanners] == ["", "arm: A", "arm: B", "B − A"]
    first, under = lines_of(table, "Man")
    assert first == [*(f"{row['estimate']:.3f} ({row['std_error']:.3f})" for row in found), first[3]]
    assert under[:3] == [f"[{row['lower']:.3f}, {row['upper']:.3f}]" for row in found]
    assert float(first[3].lstrip("<")) == pytest.approx(difference["p_value"], abs=0.001)
    assert lines_of(table, "Respondents") == [["100", "100", "", ""]]
    assert not laid_out(result, layout="long").spanners


def test_any_by_column_can_stand_across(simulated):
    result = eh.means(simulated.study)
    table = laid_out(result, across="topic")
    assert [line.cells[0] for line in table.lines if line.kind is Kind.MAJOR] == ["arm: A", "arm: B"]
    difference = one(result.compare("topic", "y", "x"), arm="A", level="Man")
    assert lines_of(table, "Man")[0][2].startswith(f"{difference['estimate']:.3f} ")


def test_a_regression_table_as_journals_print_it(models):
    table = laid_out(models, stars=True)
    black = [one(models, quantity="coefficient", attribute="race", model=f"({i})") for i in (1, 2, 3)]
    assert lines_of(table, "Black") == [
        [f"{row['estimate']:.3f}***" for row in black],
        [f"({row['std_error']:.3f})" for row in black],
    ]
    assert lines_of(table, "White") == [["ref."] * 3]
    foot = {line.cells[0]: list(line.cells[1:]) for line in table.foot}
    assert (foot["Rows"], foot["Clusters"]) == (["400", "200", "400"], ["40", "20", "40"])
    assert foot["firm fixed effects"] == ["No", "No", "Yes (40)"]
    assert "* p < 0.05, ** p < 0.01, *** p < 0.001." in table.notes and "clusters;" not in " ".join(table.notes)
    assert "*" not in repr(models).replace("race * x", "")
    assert lines_of(laid_out(models, star_levels=[0.1, 1e-300]), "Black")[0][0].count("*") == 1


def test_a_linear_models_coefficients_appear_once(panel):
    linear, logit = (eh.regress(panel, formula="called ~ race + x", family=family) for family in ("linear", "logit"))
    estimate = f"{one(linear, quantity='coefficient', attribute='race')['estimate']:.3f} "
    assert repr(linear).count(estimate) == 1 and "Marginal effect" in repr(logit)
    assert estimate in repr(linear.only("marginal_effect"))


def test_combined_results_save_side_by_side_and_plot_as_colours_or_panels(simulated, tmp_path):
    results = {arm: eh.amce(simulated.study, by=[], keep={"arm": [arm]}) for arm in "AB"}
    both = eh.combine(results)
    assert both.table.filter(pl.col("result") == "B").drop("result").equals(results["B"].table)
    table = laid_out(both.only(attribute="gender"))
    for place, result in zip((0, 2), results.values()):
        assert lines_of(table, "Man")[0][place].startswith(f"{one(result, level='Man')['estimate']:.3f} ")
    assert [text.get_text().strip() for text in eh.plot(both).legends[0].texts][-2:] == ["A", "B"]
    assert len(eh.plot(both, column="result").axes) == 2
    assert openpyxl.load_workbook(eh.save(both, tmp_path / "t.xlsx"))["Side by side"]["C1"].value == "A, AMCE (SE)"
    assert '"B": {"analysis": "amce"' in eh.save(both, tmp_path / "t.json").read_text()


def test_combined_families_keep_their_own_counts_and_notes(panel):
    both = eh.combine(
        {
            "All": eh.regress(panel, formula="called ~ race"),
            "Some": eh.regress(panel, formula="called ~ race + z", family="logit", cluster="firm"),
        }
    )
    table = laid_out(both)
    assert (lines_of(table, "Model"), lines_of(table, "Rows")) == ([["Linear", "Logit"]], [["400", "200"]])
    assert "All: Errors are robust (CR1). Some: Errors are clustered by firm" in " ".join(table.notes)
    assert both.notes == ("Some: Left out 200 rows: 'z' is blank.",)


def test_results_with_different_subgroups_combine(panel):
    whole, split = (eh.regress(panel, formula="y ~ x", by=by) for by in ([], "arm"))
    table = laid_out(eh.combine({"Pooled": whole, "Split": split}), across=["result", "arm"])
    assert lines_of(table, "Rows") == [["400", "200", "200"]]


def test_what_cannot_be_combined(simulated, models):
    effects = eh.amce(simulated.study)
    for results, message in (
        ({"a": effects, "b": models}, "one analysis"),
        ({"a": effects, "b": effects.differences()}, "one analysis"),
        ({"a": effects, "b": eh.amce(simulated.study, confidence=0.9)}, "different levels"),
        ({"a": effects, "b": effects.table}, "not the result"),
        ([effects, effects], "under its label"),
        ({"a": eh.combine({"b": effects})}, "already has a column 'result'"),
    ):
        with pytest.raises(eh.SettingsError, match=message):
            eh.combine(results)


def test_notes_are_a_few_lines_and_say_what_they_leave_out(panel):
    result = eh.regress(panel, formula="y ~ z")
    wordy = replace(result, notes=(*(f"Sentence {i} is long. " * 8 for i in range(9)), *result.notes))
    notes = laid_out(wordy).notes
    assert len(" ".join(notes)) < 600 and notes[-1] == "The result has 7 further notes."
    assert "Left out 200 rows: 'z' is blank." in notes and "Sentence 8" in laid_out(wordy, notes="all").notes[-2]


def test_a_word_table_keeps_its_notes_and_raises_its_stars(models, tmp_path):
    document = docx.Document(eh.save(models, tmp_path / "t.docx", stars=True, caption="Table 2"))
    paragraphs = [cell.paragraphs[0] for row in document.tables[0].rows for cell in row.cells]
    assert document.paragraphs[0].text == "Table 2" and "clustered by firm" in document.paragraphs[1].text
    assert paragraphs[-1].style.paragraph_format.keep_with_next
    assert any(run.text == "***" and run.font.superscript for paragraph in paragraphs for run in paragraph.runs)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_takes_any_latin_label_and_fits_the_page(simulated, models, tmp_path):
    labels = ["≥ 55", "≤ 18–24", "Nguyễn Thị", "Łódź «ą» Þórðr", "€5 ± 2 × 3", "α–ω", "Ștefan", "5 000 m²", "a → b"]
    levels = {"age": labels, **{f"Attribute {i}": list("abcde") for i in range(8)}, "arm": ["Treated group", "Control"]}
    study = eh.simulate(eh.Study(levels=levels, simulate={"between": ["arm"]})).study
    results = [eh.amce(study), eh.amce(study, by=[]).only(attribute="age"), eh.means(simulated.study), models]
    texts = [eh.save(result, tmp_path / f"t{i}.tex", stars=True).read_text() for i, result in enumerate(results)]
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,longtable}\begin{document}" + "".join(texts) + r"\end{document}"
    )
    for _ in range(2):  # a long table settles its widths on the second run
        done = subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True, input=b"")
    log = (tmp_path / "paper.log").read_text(errors="replace")
    assert done.returncode == 0 and not re.search("Overfull|too large|Missing character", log), log
    assert re.search(r"Errors are clustered.*\\end\{longtable\}", texts[0], re.DOTALL)
    assert re.search(r"Errors are clustered.*\\end\{table\}", texts[1], re.DOTALL)


def test_rows_can_be_sorted_and_quantities_set_side_by_side(panel):
    result = eh.regress(panel, formula="called ~ x + race", family="logit")
    table = laid_out(result, across="quantity", sort="estimate")
    assert [spanner.text for spanner in table.spanners[1:]] == ["Coefficient", "Marginal effect"]
    effect = one(result, quantity="marginal_effect", attribute="race")
    assert table.lines[0].cells[0] == "race: White" and table.lines[0].cells[2] == f"{effect['estimate']:.3f}"


@pytest.mark.parametrize("name", ["model", "interval", "trait"])
def test_a_by_column_may_be_named_like_a_column_of_another_table(panel, name):
    result = eh.regress(panel.rename({"arm": name}), formula="y ~ x", by=name)
    assert [spanner.text for spanner in laid_out(result).spanners[1:]] == [f"{name}: 0", f"{name}: 1", "1 − 0"]
    assert f"{name}: 1, y ~ x. Rows: 200" in repr(result) and "95% interval" in repr(result)
