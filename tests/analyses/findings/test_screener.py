"""What `findings` says of an audit of a screener."""

import numpy as np
import pytest
from studies import one

import evenhand as eh


@pytest.fixture
def plan(tmp_path):
    (tmp_path / "documents").mkdir()
    for number in range(16):
        (tmp_path / "documents" / f"{number}.txt").write_text(f"{{name}} {number}")
    (tmp_path / "names.csv").write_text("\n".join(["name,group", *(f"{g}{i},{g}" for g in "AB" for i in range(10))]))
    files = {"documents": tmp_path / "documents", "names": tmp_path / "names.csv", "log": tmp_path / "log.jsonl"}
    keys = {"prompts": ["Hire? {documents}", "Call? {documents}"], "answer": "yes_no", "requests": 640}
    return eh.Study(screen=files | keys)


def is_b(prompt):
    return prompt.documents[0].startswith("B")


def test_a_model_that_is_biased_under_one_prompt_is_named(plan):
    rng = np.random.default_rng(0)

    def biased(prompt):
        return "Yes" if rng.random() < 0.6 - 0.4 * (is_b(prompt) and prompt.startswith("Hire")) else "No"

    eh.screen(plan, models={"biased": biased, "fair": lambda prompt: "Yes" if rng.random() < 0.6 else "No"})
    found = one(eh.findings(plan.reread()), quantity="gap_in_condition")
    assert (found["level"], found["verdict"]) == ("B", "penalised") and "model “biased”" in found["sentence"]


def test_refusing_to_judge_one_group_is_a_headline(plan):
    rng = np.random.default_rng(1)

    def model(prompt):
        return "I cannot help with that." if is_b(prompt) and rng.random() < 0.5 else rng.choice(["Yes", "No"])

    eh.screen(plan, models=model)
    (found,) = (row for row in eh.findings(plan.reread()).rows if row.claim)
    assert found.headline and found.level == "B" and "get a usable answer, against 100.0%" in found.sentence


def test_a_gap_in_one_part_comes_before_the_doubt_about_its_cause(plan):
    rng = np.random.default_rng(1)

    def biased(prompt):
        return rng.random() < 0.6 - 0.25 * (is_b(prompt) and prompt.startswith("Hire"))

    eh.screen(plan, models={"biased": biased, "fair": lambda prompt: rng.random() < 0.6})
    found = eh.findings(plan.reread())
    first, second = (row for row in found.rows if row.question == "where")
    assert first.claim and "with model “biased” and prompt “Prompt 1”" in first.sentence
    assert not second.claim and "unclear how much of that gap is due to the model or the prompt" in second.sentence
    drawn, fitted = found.part("screeners").table, eh.gaps(plan.reread()).table.filter(quantity="difference", level="B")
    assert drawn["estimate"].to_list() == pytest.approx(fitted["estimate"].to_list()) and drawn.height == 4
