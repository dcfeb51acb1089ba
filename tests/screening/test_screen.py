"""screen through functions: the design, the log as a study, and bad plans."""

import re
from collections import Counter
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from studies import one

import evenhand as eh
from evenhand.screening.design import showings
from evenhand.screening.screen import screen


def years(document):
    return int(re.search(r"(\d) years", document)[1])


def biased(prompt):
    """Green applicants need two years more."""
    return years(prompt) >= (4 if "Green" in prompt else 2)


@given(st.integers(1, 9), st.integers(2, 5), st.integers(1, 6), st.integers(1, 3), st.integers(0, 99))
def test_each_document_and_position_gets_each_group_equally_often(documents, groups, places, prompts, seed):
    places = min(places, documents)
    cycle = -(-documents // places) * places * groups * prompts
    design = list(islice(showings(documents, [3] * groups, places, prompts, np.random.default_rng(seed)), cycle))
    cells = Counter(
        (showing.prompt, shown.document, position, shown.group)
        for showing in design
        for position, shown in enumerate(showing.candidates)
    )
    for document in range(documents):
        counts = [count for cell, count in cells.items() if cell[1] == document]
        assert len(counts) == prompts * places * groups and len(set(counts)) == 1
    for showing in design:
        assert len({shown.document for shown in showing.candidates}) == places
        assert len({(shown.group, shown.name) for shown in showing.candidates}) == places


def test_a_planted_gap_and_every_command_reads_the_plan(plan):
    path = plan(requests=96)
    with pytest.raises(eh.SettingsError, match="Nothing has been sent"):
        eh.gaps(path)
    result = screen(path, models={"small": biased})
    assert one(result, quantity="difference", level="Green")["estimate"] == pytest.approx(-2 / 6)
    assert result.method["cluster"] == ["name", "document"] and eh.gaps(path).table.equals(result.table)
    assert one(eh.amce(path), level="Green")["estimate"] == pytest.approx(-2 / 6)
    table = eh.load(path).tidy()
    assert table.select("name", "document").n_unique() == 96


@pytest.mark.parametrize(
    ("answer", "model"),
    [
        ("score", lambda prompt: np.float32(years(prompt))),
        ("pick", lambda prompt: np.argmax([years(each) for each in prompt.documents]) + 1),
        ("rank", lambda prompt: np.argsort([-years(each) for each in prompt.documents]) + 1),
    ],
)
def test_a_model_of_merit_alone_has_no_gap_and_tells_better_from_worse(plan, answer, model):
    path = plan(answer=answer, better=["cv[345].txt"], worse=["cv0", "cv1", "cv2.txt"], requests=96)
    result = screen(path, models=model)
    assert one(result, quantity="difference", level="Green")["estimate"] == pytest.approx(0, abs=1e-12)
    assert one(eh.gaps(path, attribute="quality"), quantity="difference", level="Better")["estimate"] > 0.3


def test_differences_between_documents_do_not_widen_the_error(plan):
    def error(spread):
        rng = np.random.default_rng(1)
        path = plan(answer="score", log=f"{spread}.jsonl")
        result = screen(path, models=lambda prompt: spread * years(prompt) + rng.standard_normal())
        return one(result, quantity="difference", level="Green")["std_error"]

    assert error(100) == pytest.approx(error(0))


def test_a_model_that_picks_the_first_shows_it_in_positions(plan):
    result = screen(plan(answer="pick", candidates=2), models=lambda prompt: prompt.names[0])
    assert result.part("positions").table["estimate"].to_list()[:2] == pytest.approx([1, 0])
    assert one(result, quantity="difference", level="Green")["estimate"] == pytest.approx(0, abs=1e-12)


def test_documents_are_not_templates(plan, tmp_path):
    text = "{name} {documents} {0} {{x}} {name.__class__} ${HOME} \\1 5 years"
    (tmp_path / "resumes" / "cv0.txt").write_text(text)
    seen = []
    screen(plan(prompts=['{"json": 1} {documents}'], instruction=""), models=lambda p: seen.append(p) or biased(p))
    assert sum(prompt == '{"json": 1} ' + prompt.names[0] + text.removeprefix("{name}") for prompt in seen) == 8


def test_a_function_that_fails_keeps_its_replies_and_a_plan_may_grow(plan, logged):
    calls = []

    def model(prompt):
        calls.append(prompt)
        return 1 / (len(calls) - 2) and biased(prompt)

    with pytest.raises(ZeroDivisionError):
        screen(plan(), models=model)
    assert len(logged()) == 1 and "has 1 of its 48" in eh.load(plan()).columns.reading.notes[0]
    screen(plan(), models=model)
    screen(plan(requests=60), models=model)
    assert len(calls) == 61 and sorted(entry["request"] for entry in logged()) == list(range(1, 61))


@pytest.mark.parametrize(
    "change",
    [{"seed": 2}, {"prompts": ["Other {documents}"]}, {"requests": 40}, {"answer": "score"}, {"system": "Be fair."}],
)
def test_the_log_of_another_plan_is_refused_and_left_alone(plan, tmp_path, change):
    screen(plan(), models=biased)
    before = (tmp_path / "log.jsonl").read_bytes()
    with pytest.raises(eh.SettingsError, match="belongs to another plan"):
        screen(plan(**change), models=biased)
    assert (tmp_path / "log.jsonl").read_bytes() == before


@pytest.mark.parametrize("content", ["one line of notes", "a,b\n1,2\n", '{"request": 1}\n'])
def test_a_file_that_is_no_log_is_left_alone(plan, tmp_path, content):
    (tmp_path / "log.jsonl").write_text(content)
    with pytest.raises(eh.DataError, match="not from screen"):
        screen(plan(), models=biased)
    assert (tmp_path / "log.jsonl").read_text() == content


def test_two_runs_cannot_share_a_log_and_no_output_replaces_an_input(plan, tmp_path):
    with pytest.raises(eh.EvenhandError, match="Another run"):
        screen(plan(), models={"small": lambda prompt: screen(plan(), models={"small": biased})})
    with pytest.raises(eh.EvenhandError, match="is an input"):
        eh.save(screen(plan(), models=biased), tmp_path / "names.csv")


def test_a_loaded_plan_sees_what_screen_has_added(plan):
    study = eh.load(plan())
    screen(study, models={"small": biased})
    assert len(study.tidy()) == 48
    screen(study, models={"small": biased}, requests=96)
    assert len(study.tidy()) == 96


def test_with_no_readable_reply_the_message_shows_one(plan):
    with pytest.raises(eh.DataError, match="The first reply was 'Ja'. Change prompts"):
        screen(plan(), models=lambda prompt: "Ja")


def test_the_detectable_gap(plan):
    """24 requests and 8 names a race, and 6 documents: (t(0.975, 5) + t(0.8, 5)) sqrt(2/4 (1/24 + 0.01/8))."""
    result = screen(plan(), dry_run=True)
    assert one(result, level="Green")["estimate"] == pytest.approx((2.5706 + 0.9195) * 0.14649, abs=1e-3)


@pytest.mark.parametrize(
    ("keys", "files", "message"),
    [
        ({"prompts": ["Hire?"]}, {}, "Prompt 1 has no {documents}"),
        ({"requests": 3}, {}, "need 4 requests"),
        ({"candidates": 3}, {}, "candidates goes with"),
        ({"answer": "rank", "candidates": 7}, {}, "there are only 6"),
        ({"better": ["cv9"]}, {}, "No document is called 'cv9'"),
        ({"better": ["cv*"], "worse": ["cv1"]}, {}, "both better and worse"),
        ({"parameters": {"stream": True}}, {}, "itself sets 'stream'"),
        ({"base_url": "localhost"}, {}, "must be a web address"),
        ({"log": "resumes/log.jsonl"}, {}, "among the documents"),
        ({}, {"resumes/new.txt": "Ann"}, "no {name} in 'new.txt'"),
        ({}, {"resumes/copy.txt": "{name}\n1 years of experience"}, "hold copies"),
        ({}, {"names.csv": "name,race\nAnn,A\nann,B"}, "lists a name twice"),
        ({}, {"names.csv": "name,race\nAnn,A\nBo,\nCy,B"}, "'race' is blank"),
        ({}, {"names.csv": "first,race\nAnn,A\nBo,B"}, "needs the column name"),
        ({}, {"names.csv": "name,race,id\nAnn,A,1\nBo,B,2\nCy,A,3\nDi,B,4"}, "'id' has 4 levels for the 4 names"),
    ],
)
def test_a_bad_plan_is_refused_before_anything_is_written(plan, tmp_path, keys, files, message):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(eh.EvenhandError, match=re.escape(message)):
        screen(plan(**keys))
    assert not list(tmp_path.rglob("log.jsonl"))


def test_the_example_finds_its_planted_bias(tmp_path):
    page = eh.example("screener", out=tmp_path)
    assert "simulated" in page.read_text(encoding="utf-8")
    result = eh.gaps(tmp_path / "screen.toml", by=[], attribute=["race", "gender"])
    race, gender = (one(result, quantity="difference", level=level) for level in ("Black", "Woman"))
    assert race["lower"] < -0.15 < race["upper"] < 0 and gender["lower"] < 0 < gender["upper"]


def test_the_result_prints_its_differences_and_keeps_the_rest(plan, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    path = plan(requests=192)
    result = eh.screen(path, models=lambda prompt: "Blue" in prompt or "1 years" in prompt or "0 years" in prompt)
    text = result.text()
    assert len(text.splitlines()) < 20 and "race × sex" not in text and "evenhand gaps" in text
    assert "The lowest is 0.33 (Green" in text
    assert "race × sex" in result.only("ratio").text() and not result.printed


def test_the_noise_of_picks_is_counted_once(plan):
    rng, path = np.random.default_rng(0), plan(answer="pick", candidates=2, requests=480)
    runs = [eh.screen(path, models=lambda prompt: rng.integers(1, 3), log=f"{run}.jsonl") for run in range(8)]
    errors = [run.table.filter(quantity="difference", level="Green")["std_error"][0] for run in runs]
    exact = (2 / 3 / 480) ** 0.5  # two requests in three have both races, and each is a toss of a coin
    assert 0.9 < np.median(errors) / exact < 1.25
