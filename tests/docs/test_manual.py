"""The manual's links lead somewhere, and its commands are ones that the program takes."""

import re
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("datasets/*/README.md")]
FENCED = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for target in re.findall(r"\]\(([^)\s]+)\)", FENCED.sub("", page.read_text())):
        if "://" not in target:
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def code(page):
    text = page.read_text()
    for block in FENCED.findall(text):
        yield from block.replace("\\\n", " ").splitlines()
    yield from re.findall(r"`([^`]+)`", FENCED.sub("", text))


@every_page
def test_links_lead_somewhere(page):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    listed = {path for path, _ in links(ROOT / "README.md")}
    assert set(ROOT.glob("docs/*.md")) - listed == set()


@every_page
def test_named_scripts_exist(page):
    named = {name for line in code(page) for name in re.findall(r"\btests/[\w/]+\.\w+", line)}
    assert {name for name in named if not (ROOT / name).exists()} == set()


@pytest.fixture(scope="module")
def options_of(kernelmill):
    @cache
    def options(command):
        text = kernelmill(command, "--help").stdout
        return set(re.findall(r"(?:^  |, )(--?[\w-]+)", text, re.MULTILINE))

    return options


@every_page
def test_commands_take_their_options(page, options_of):
    unknown = []
    for line in code(page):
        line = re.sub(r"'[^']*'|\"[^\"]*\"|\s#.*|\s-- .*", "", line)
        for command, rest in re.findall(r"(?:^\$? ?|&& )kernelmill ([a-z]+)([^|&;]*)", line):
            for option in re.findall(r"\s(--[\w-]+|-[A-Za-z])", rest):
                if option not in options_of(command):
                    unknown.append(f"{command} {option}")
    assert unknown == []
