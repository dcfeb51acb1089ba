import pytest
from hypothesis import settings

import evenhand as eh
from evenhand.cli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def simulated():
    """A small simulated conjoint with a condition within respondents and one between."""
    levels = {"gender": ["Woman", "Man"], "job": ["None", "Cook", "Judge"], "arm": ["A", "B"], "topic": ["x", "y"]}
    keys = {
        "respondents": 200,
        "tasks": 3,
        "effects": {"gender": {"Man": -0.6}, "job": {"Judge": 0.8}},
        "between": ["arm"],
        "within": ["topic"],
        "shifts": [{"when": {"arm": "B"}, "effects": {"gender": {"Man": -0.8}}}],
    }
    return eh.simulate(eh.Study(levels=levels, simulate=keys))


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run the command line in an empty folder; returns the status, standard output and standard error."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        status = main([str(each) for each in arguments])
        return status, *capsys.readouterr()

    return call
