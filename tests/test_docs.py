"""The manual's examples run as written: each page's blocks in order, in an empty folder."""

import re
import shlex
from pathlib import Path

import pytest

from competition.cli.main import build

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def examples(page):
    return [block for block in BLOCK.findall(page.read_text()) if block[0] in ("sh", "python")]


@pytest.mark.usefixtures("one_penalty", "few_trials", "few_resamples")
@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(podium, page):
    names = {}
    for language, text in examples(page):
        if file := re.match(r"# (\w+\.py)\n", text):
            Path(file[1]).write_text(text)
        elif language == "python":
            exec(text, names)
        else:
            for line in text.replace("\\\n", " ").splitlines():
                program, *arguments = shlex.split(line, comments=True)
                result = podium(*arguments)
                assert (program, result.code) == ("podium", 0), f"{line}\n{result.err}"


def test_commands_that_need_real_data_use_real_options(podium):
    lines = [
        line for page in PAGES for line in re.findall(r"^\$ podium (.*)", page.read_text(), re.M)
    ]
    assert lines
    for line in lines:
        command, *arguments = shlex.split(line, comments=True)
        known = re.findall(r"--[\w-]+", podium(command, "--help").out)
        assert known and {word for word in arguments if word.startswith("--")} <= set(known), line


@pytest.mark.parametrize(
    "kind", ["one-table", "side-tables", "text", "several-labels", "forecasting", "recommendation"]
)
def test_each_kind_of_contest_opens_with_an_example_that_runs(kind):
    page = ROOT / "docs" / f"{kind}.md"
    opening = BLOCK.findall(page.read_text().split("\n## ")[0])
    assert opening and opening[0] == examples(page)[0]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_readme_names_every_page_and_command():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
    assert [c.name for c in build().registered_commands if f"`{c.name}`" not in readme] == []
