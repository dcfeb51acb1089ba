"""The command line, and the jobs that it runs."""

import json
import subprocess
import sys
import tomllib
from pathlib import Path
from unittest import mock

import polars as pl
import pytest
import tomli_w
from studies import DATA, formula_terms, needs_data, path, stored

import evenhand as eh
from evenhand.core.catalogue import COMMANDS

ROLES = ["--outcome", "chosen", "--respondent", "respondent", "--task", "task"]


@pytest.fixture
def files(run, simulated):
    eh.save(simulated, "study/data.csv")
    Path("study/study.toml").write_text(
        tomli_w.dumps({"data": "data.csv", **simulated.keys, "amce": {"variance": "cr2"}})
    )


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(run, name):
    status, out, _ = run(name, "--help")
    assert status == 0 and "--out" in out and name in run("--help")[1]


def test_json_equals_python_and_options_replace_the_file(run, files, simulated):
    status, out, err = run("amce", "study/study.toml", "--format", "json")
    assert status == 0 and json.loads(out)["table"] == eh.amce(simulated.study, variance="cr2").table.to_dicts()
    assert "simulated" in err
    method = json.loads(
        run("amce", "study/study.toml", "--variance", "cr1", "--confidence", "0.9", "--format", "json")[1]
    )["method"]
    assert (method["variance"], method["confidence"]) == ("cr1", 0.9)


def test_a_data_file_with_options(run, files):
    for attributes in (["gender", "job"], ["gender,job"], ["gender", "--attributes", "job"]):
        status, out, _ = run(
            "amce",
            "study/data.csv",
            *ROLES,
            "--attributes",
            *attributes,
            "--interactions",
            "gender",
            "job",
            "--set",
            'keep.arm = ["A"]',
        )
        assert status == 0 and "Woman × Judge" in out and "1,200 rows" in out and "Wald" in out


@pytest.mark.parametrize("switch", [["--no-position"], ["--position", "false"], ["--position=false"]])
def test_switches(run, files, switch):
    status, out, _ = run(
        "partworths", "study/study.toml", *switch, "--table", "odds_ratios", "--out", "figure.png", "--grey"
    )
    assert status == 0 and "profile" not in out and Path("figure.png").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["amse"], "Did you mean 'amce'"),
        (["amce"], "SOURCE"),
        (["amce", "absent.toml"], "Cannot open"),
        (["amce", "study/study.toml", "--varience", "cr2"], "--variance"),
        (["amce", "study/study.toml", "--variance", "cr9"], "cr1"),
        (["amce", "study/study.toml", "--out", "study/data.csv"], "never replaced"),
        (["amce", "study/study.toml", "--out", "t.doc"], "must end in"),
        (["amce", "study/study.toml", "--table", "test"], "Did you mean 'tests'"),
        (["amce", "study/study.toml", "--grey"], "apply to a figure"),
        (["report", "study/study.toml", "--out", "study/study.toml"], "never replaced"),
        (["power", "study/study.toml"], "no data"),
        (["init", "study/data.csv", "--out", "study/study.toml"], "never replaced"),
    ],
)
def test_bad_input_is_a_message_and_status_2(run, files, arguments, message):
    status, out, err = run(*arguments)
    assert (status, out) == (2, "") and message in err


def test_an_example_can_be_written_twice_but_never_over_an_edit(run):
    assert run("example", "votes")[0] == run("example", "votes")[0] == 0
    assert "simulated" in Path("example/report.html").read_text()
    assert run("players", "example/study.toml", "--out", "players.csv")[0] == 0
    assert (
        "Marginal effect"
        in run("regress", "players.csv", "--formula", "any_vote ~ race + weakest", "--family", "probit")[1]
    )
    Path("example/study.toml").write_text("# mine")
    assert run("example", "votes")[0] == 2 and Path("example/study.toml").read_text() == "# mine"


@needs_data
@pytest.mark.parametrize("name", ["immigration", "taxes", "president_candidates", "uganda_candidates"])
def test_init_drafts_a_study_file_that_runs(run, name):
    assert run("init", path(name), "--out", "drafts/study.toml")[0] == 0
    text, design = Path("drafts/study.toml").read_text(), stored(name)["design"]
    draft = tomllib.loads(text)
    assert (draft["outcome"], draft["respondent"], draft["task"]) == (
        design["outcome"],
        design["respondent"],
        design["task"],
    )
    assert set(draft["attributes"]) == set(formula_terms(name)) and "CONFIRM" in text
    assert ("never_together" in draft) == (name in ("immigration", "taxes"))
    assert run("amce", "drafts/study.toml")[0] == 0


@needs_data
@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("paris_accountants", {"respondent": "offer", "cluster": ["offer", "firstn"], "gaps": {}}),
        ("llm_resume_ranking", {"outcome_marks": "rank", "ranked": "named", "attributes": ["race", "gender"]}),
        ("survivor_votes", {"outcome_marks": "rejected", "cluster": "council", "attributes": ["candidate_race"]}),
    ],
)
def test_init_drafts_short_audits_and_votes(run, name, keys):
    assert run("init", path(name))[0] == run("report", "study.toml")[0] == 0
    text = Path("study.toml").read_text()
    assert {key: tomllib.loads(text)[key] for key in keys} == keys and text.count("\n") < 40


def test_init_recognises_a_game_recorded_by_player(run):
    assert run("example", "votes")[0] == run("init", "example/data.csv")[0] == 0
    drafted, written = (tomllib.loads(Path(name).read_text()) for name in ("study.toml", "example/study.toml"))
    assert (drafted["ballots"], drafted["beliefs"]) == (written["ballots"], written["beliefs"])
    status, out, _ = run("beliefs", "study.toml", "--quantity", "updating,prior_gap", "--format", "json")
    assert status == 0 and [row["quantity"] for row in json.loads(out)["table"]] == ["updating"] * 2 + ["prior_gap"]


@needs_data
def test_a_raw_export_needs_no_other_argument(run):
    status, _, err = run("report", DATA / "communities_qualtrics" / "export.csv")
    assert status == 0 and "Q4.2 is task 1" in err and "response error" in Path("report.html").read_text()


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("from evenhand.cli.main import main; main(['--help'])", ["numpy", "polars", "pydantic"]),
        (
            "import evenhand as eh; eh.amce, eh.partworths, eh.beliefs, eh.save",
            ["matplotlib", "pandas", "scipy.stats"],
        ),
        (
            "from evenhand.cli.main import main; assert main(['example', 'audit']) == 0",
            ["chardet", "docx", "fastexcel", "joblib", "pandas", "pyreadstat", "rich.console", "xarray", "xlsxwriter"],
        ),
    ],
)
def test_heavy_libraries_wait_until_they_are_used(code, unwanted, tmp_path):
    check = f"{code}; import sys; sys.exit(', '.join(set({unwanted}) & set(sys.modules)) or 0)"
    done = subprocess.run([sys.executable, "-c", check], capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stderr


def test_several_outcomes_share_one_reading(run, simulated, monkeypatch):
    from evenhand.readers import read

    simulated.table.with_columns(rejected=1 - pl.col("chosen")).write_csv("d.csv")
    reader = mock.Mock(wraps=read.read_table)
    monkeypatch.setattr(read, "read_table", reader)
    roles = ["--respondent=respondent", "--task=task", "--attributes=gender", "--confidence=0.9", "--format=json"]
    status, out, _ = run("amce", "d.csv", "--outcome", "chosen", "rejected", *roles)
    effects = [row["estimate"] for row in json.loads(out)["table"] if row["std_error"]]
    assert (status, reader.call_count) == (0, 1) and effects[0] == pytest.approx(-effects[1])
