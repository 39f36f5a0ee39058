"""The manual's examples run and print what it shows, its links lead somewhere, and it is current.

A `console` block is run, and its stdout compared; `...` stands for anything. A `pycon` block is a
doctest. The commands of an `sh` block need the reader's own files, so they are only parsed.
"""

import doctest
import re
import runpy
import shlex
import shutil

import pytest
from click.testing import CliRunner

from docs.generate import pages
from gpualign.cli import cli
from tests.melodies import EXAMPLES

ROOT = EXAMPLES.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), EXAMPLES / "README.md"])
LENIENT = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def blocks_in(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.M)


def pages_with(*languages):
    found = [page for page in PAGES if any(blocks_in(page, each) for each in languages)]
    return pytest.mark.parametrize("page", found, ids=lambda page: str(page.relative_to(ROOT)))


def check(command, shown):
    program, *words = shlex.split(command, comments=True)
    assert program.endswith("gpualign")
    result = CliRunner().invoke(cli, words, catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    assert doctest.OutputChecker().check_output(shown, result.stdout, LENIENT), result.stdout


@pytest.fixture
def _in_a_clone(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.usefixtures("_in_a_clone")
@pages_with("console", "pycon")
def test_the_examples_print_what_is_shown(page):
    for block in blocks_in(page, "console"):
        for example in re.split(r"^\$ ", block, flags=re.M)[1:]:
            check(*example.split("\n", 1))
    session = "\n".join(blocks_in(page, "pycon"))
    examples = doctest.DocTestParser().get_doctest(session, {}, page.name, str(page), 0)
    assert not doctest.DocTestRunner(verbose=False, optionflags=LENIENT).run(examples).failed


@pytest.mark.usefixtures("_in_a_clone")
def test_the_first_command_of_the_readme_prints_what_is_shown():
    setup, shown = (blocks_in(ROOT / "README.md", language)[0] for language in ("sh", "text"))
    check(setup.split("&&")[-1], shown)


@pages_with("sh")
def test_the_other_commands_have_options_that_exist(page):
    for line in re.findall(r"^gpualign (.*)", "".join(blocks_in(page, "sh")), re.M):
        name, *words = shlex.split(line, comments=True)
        cli.commands[name].make_context(name, words)


def test_the_study_of_variations_runs(monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["study.py", str(EXAMPLES / "corpus" / "hymns")])
    runpy.run_path(str(EXAMPLES / "mozart" / "study.py"))
    assert capsys.readouterr().out.count("joins at") == 5


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_in(target), f"{path}#{anchor}"


def test_the_reference_is_current():
    stale = [path.name for path, text in pages().items() if path.read_text("utf-8") != text]
    assert not stale, "run `python docs/generate.py`"
