"""The examples of the page on sessions."""

from markdown_it import MarkdownIt

from support.project import REPOSITORY

PAGE = MarkdownIt("commonmark").parse((REPOSITORY / "docs/sessions.md").read_text())
SESSION, README = (each.content for each in PAGE if each.type == "fence")


def test_sharing_a_shell(project):
    assert project.start(SESSION).status == "suspended"
    assert "web1 in build\nweb2 in build\n" in project.approve().out


def test_running_a_readme(project):
    project.write("README.md", README)
    assert project.cli("start", "README.md", "--all-fences").out.count("hello world") == 1
