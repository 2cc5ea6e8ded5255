"""The manual's tables, links and commands agree with the product."""

import re

import click
import pytest
from markdown_it import MarkdownIt

from conformance.checks import links
from perdure import errors, limits
from perdure.cli.main import perdure
from support.project import REPOSITORY

PAGES = [REPOSITORY / "README.md", REPOSITORY / "CHANGELOG.md", *sorted((REPOSITORY / "docs").glob("*.md"))]


def test_every_limit_is_stated():
    stated = dict(re.findall(r"^\| `(\w+)` \| (.+?) \|", (REPOSITORY / "docs/limits.md").read_text(), re.M))
    actual = {name: value for name, value in vars(limits).items() if name.isupper() and name[1:] != "IB"}
    assert stated == {name: f"{n:,}" if n % 1024 else limits.size(n) for name, n in actual.items()}


def test_every_error_name_that_is_shown_is_explained():
    bases = errors.PerdureError, errors.WorkflowRunNotFoundError, errors.WorkflowEnvironmentError
    names = {each.__name__ for base in bases for each in base.__subclasses__()}
    stated = set(re.findall(r"`(\w+Error)`", (REPOSITORY / "docs/storage.md").read_text()))
    assert stated == names - {"WorkflowCandidateError"}


def test_links_lead_somewhere():
    assert list(links.faults(REPOSITORY / "conformance")) == []


def commands(group=perdure, prefix=""):
    """The flags of each command, by its whole name."""
    context, found = click.Context(group), {}
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        flags = {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)}
        found[prefix + name] = flags | {"--help", "-h"}
        if isinstance(command, click.Group):
            found |= commands(command, f"{name} ")
    return found


def written(text, known):
    """What follows `perdure` in code, and inline code that begins with a command's name and has a flag."""
    for block in MarkdownIt("commonmark").enable("table").parse(text):
        spans = [each.content for each in block.children or () if each.type == "code_inline"]
        lines = block.content.replace("\\\n", " ").splitlines() if block.type == "fence" else []
        for code in spans + lines:
            yield from re.findall(r"(?:^|^\$ |\$\(|[;&|] |=\S+ )\s*perdure +(?=(\S.*))", code)
        yield from (each for each in spans if each.split(" ")[0] in known and " --" in each)


def mistakes(line, known):
    unquoted = re.sub(r"'[^']*'|\"[^\"]*\"", "TEXT", line)
    words = re.split(r" #|[;)>]|&&| \| (?!-)", unquoted)[0].removeprefix("workflow ").split()
    if words[0].isupper() or "." in words[0]:
        words.insert(0, "run")
    names = [words[0]]
    if words[1:] and any(each.startswith(f"{words[0]} ") for each in known):
        names = [f"{words[0]} {each}" for each in words[1].split("|")]
    for name in names:
        if name not in known:
            yield from [name] * (name not in ("--help", "--version"))
            continue
        for flag in re.findall(r"(?<![^\s\[|])--?[a-zA-Z][\w-]*", " ".join(words)):
            if re.sub(r"^--props-.*", "--props", flag) not in known[name]:
                yield f"{name} {flag}"


def test_every_command_and_flag_that_is_written_exists():
    known = commands()
    lines = [(page.name, line) for page in PAGES for line in written(page.read_text(), known)]
    assert len(lines) > 100
    assert [(page, each) for page, line in lines for each in mistakes(line, known)] == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("`perdure strat a.md`", ["strat"]),
        ("`perdure cache empty`", ["cache empty"]),
        ("| A |\n|---|\n| `resolve ID --done \\| --redo` |", ["resolve --redo"]),
        ("```sh\nperdure logs a \\\n  [--props-x 1]  # --note\n```", ["logs --props-x"]),
        ("```console\n$ perdure a.md --served && perdure list -q\n```", ["run --served", "list -q"]),
    ],
)
def test_a_wrong_command_or_flag_is_found(text, expected):
    known = commands()
    assert [each for line in written(text, known) for each in mistakes(line, known)] == expected


def test_the_table_of_flags_names_commands_that_take_them():
    known, page = commands(), (REPOSITORY / "docs/command-line.md").read_text()
    rows = re.findall(r"^\| (`-.*?) \| (.*?) \|", page, re.M)
    names = []
    assert rows
    for flags, takers in rows:
        names = names * takers.startswith("the same") + re.findall(r"`(.*?)`", takers)
        for flag in re.findall(r"`(-[\w-]+)", flags):
            assert (flag, sorted(names)) == (flag, sorted(each for each in known if flag in known[each]))


def test_every_command_is_in_the_manual():
    page = (REPOSITORY / "docs/command-line.md").read_text()
    cells = " ".join(re.findall(r"^\| (`\w.*?`) \| ", page.split("\n| Flag |")[0], re.M))
    assert set(re.findall(r"(?:^| )`(\w+)", cells)) == {name.split()[0] for name in commands()}
