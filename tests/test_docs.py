import re

from infra.build_reference import PAGE, reference
from tests.conftest import ROOT


def test_every_link_in_the_docs_leads_somewhere():
    broken = []
    for page in [*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")]:
        prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "x", page.read_text())
        for path, anchor in re.findall(r"\]\((?!https?:|<)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor and target.exists() else []
            anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_python_example_runs(capsys):
    section = (ROOT / "docs/extending.md").read_text().partition("## The Python interface")[2]
    [program] = re.findall(r"(?s)```python\n(.*?)```", section)
    exec(program, {})  # noqa: S102
    assert "14 working days" in capsys.readouterr().out


def test_the_reference_is_what_the_code_says_today():
    assert PAGE.read_text() == reference(), "Run: python infra/build_reference.py"
