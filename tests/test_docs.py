"""The docs' examples run, and the docs name every key."""

import re
import shlex
import tomllib
from pathlib import Path

import pytest

from evenhand.core import options, plan_options, settings
from evenhand.core.section import Section

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page.read_text(encoding="utf-8") for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("name", [name for name, text in PAGES.items() if BLOCK.search(text)])
def test_examples(name, run):
    """A TOML block that starts with a file's name is written there, for the examples that follow."""
    names = {}
    for language, code in BLOCK.findall(PAGES[name]):
        if language == "python":
            exec(code, names)
        elif language == "toml":
            settings.Settings.parse(tomllib.loads(code))
            if file := re.match(r"# (\S+\.toml)", code):
                Path(file[1]).write_text(code, encoding="utf-8")
        for line in re.findall(r"^evenhand (.*)", code, re.MULTILINE) if language == "sh" else ():
            status, _, err = run(*shlex.split(line, comments=True))
            assert status == 0, err


def test_every_key_is_documented():
    words = set(re.findall(r"\w+", " ".join(PAGES.values())))
    sections = [
        each for module in (options, plan_options, settings) for each in vars(module).values() if isinstance(each, type)
    ]
    assert not {key for each in sections if issubclass(each, Section) for key in each.model_fields} - words


def test_links_lead_somewhere():
    for name, text in PAGES.items():
        for target in re.findall(r"\]\(([^)#:]+)[)#]", text):
            assert (ROOT / ("" if name == "README.md" else "docs") / target).exists(), (name, target)
