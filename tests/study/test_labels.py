"""Display names that name nothing."""

import pytest

import evenhand as eh


def test_a_label_for_no_level_is_pointed_out(pairs, roles):
    study = eh.Study(pairs, **roles, level_labels={"origin": {"Turkis": "From Turkey", "polish": "From Poland"}})
    (note,) = (note for note in study.notes if "[level_labels]" in note)
    assert "'Turkis'" in note and "Did you mean 'Turkish'" in note and "polish" not in note


def test_a_formulas_terms_may_have_labels_but_other_names_must_be_columns(pairs, roles):
    study = eh.Study(pairs, **roles, labels={"I(own_age^2)": "Age squared"})
    assert "Age squared" in str(eh.regress(study, formula=f"{roles['outcome']} ~ own_age + I(own_age^2)"))
    with pytest.raises(eh.SettingsError, match="no column"):
        eh.Study(pairs, **roles, labels={"age (years)": "Age"})
