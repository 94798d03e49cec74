from email.message import EmailMessage

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskmate_tools.errors import ToolError
from tests.documents import lines


@pytest.mark.parametrize("tag", ["p", "div", "font", "li"])
def test_hundreds_of_unclosed_tags_lose_nothing(tag):
    page = "".join(f"<{tag}>Rule {n}. " for n in range(400))
    assert " ".join(lines("a.html", page)) == " ".join(f"Rule {n}." for n in range(400))


def test_a_deep_list_loses_nothing_and_an_absurd_one_is_refused():
    def nested(depth):
        return "".join(f"{'  ' * n}- Level {n}\n" for n in range(depth)) + "\nThe end."

    assert lines("a.md", nested(40)) == [*nested(40).splitlines()[:40], "The end."]
    with pytest.raises(ToolError, match="nested"):
        lines("a.md", nested(120))


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from("p /p div ul ol li /li /ul table tr td th /td /table b h2 br caption dl dd".split())))
def test_no_arrangement_of_tags_loses_a_word(tags):
    text = " ".join(lines("a.html", "".join(f"<{tag}> w{n}x " for n, tag in enumerate(tags))))
    assert [n for n in range(len(tags)) if f"w{n}x" not in text] == []


@pytest.mark.parametrize("name", ["a.html", "a.md"])
def test_a_table_inside_a_cell_is_kept(name):
    inner = "<table><tr><th>Years<th>Days<tr><td>1<td>20<tr><td>5<td>25</table>"
    assert lines(name, f"<table><tr><th>Benefit<th>Detail<tr><td>Leave<td>By service:{inner}</table>") == [
        "| Benefit | Detail | > | Leave | By service: Years: 1, Days: 20; Years: 5, Days: 25 |"
    ]


@pytest.mark.parametrize(
    ("yes", "no"),
    [
        ('<img alt="(tick)">', '<img alt="(error)">'),
        ('<img src="/icons/check-mark.png">', '<img src="/icons/red_cross.svg?v=2">'),
        ('<img alt="Included">', '<img alt="Not included" src="check.png">'),
        ('<i class="fa fa-check" aria-hidden="true"></i>', '<i class="fa fa-times" aria-hidden="true"></i>'),
    ],
)
def test_pictures_of_ticks_and_crosses_are_read(yes, no):
    page = f"<table><tr><th>Perk<th>Staff<th>Interns<tr><td>Gym<td>{yes}<td>{no}</table>"
    assert lines("a.html", page) == ["| Perk | Staff | Interns | > | Gym | ✓ | ✗ |"]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        (
            "a.html",
            "<style>.c3{color:red;text-decoration:line-through}</style>Pay <span class=c3>£1</span> £2",
            "Pay £2",
        ),
        ("a.md", 'Pay <span style="text-decoration: line-through">£1</span> <del>£3</del> £2', "Pay £2"),
        ("a.html", "<button aria-controls=a></button><div id=a hidden>Folded</div>", "Folded"),
        ("a.html", "<style>.to-do-checked{text-decoration:line-through}</style><p class=to-do-checked>Hat", "Hat"),
        ("a.md", "Write <your name> here", "Write <your name> here"),
        ("a.html", "<input type=checkbox checked> Boots <input type=checkbox> Hat", "☒ Boots ☐ Hat"),
        ("a.html", "<ol type=i start=4><li>Wait</ol>", "iv. Wait"),
        ("a.txt", "Pay is $500¹ for 9 m².", "Pay is $500 (note 1) for 9 m²."),
        ("a.md", "Pay is $500[^tax].\n\n[^tax]: Gross.", "Pay is $500 (note 1).\nNote 1: Gross."),
        (
            "a.html",
            '<p>Pay is $500<sup><a href="#n" id="r">1</a></sup>.<ol><li id="n"><p>Gross. <a href="#r">↩</a></ol>',
            "Pay is $500 (note 1).\nNote 1: Gross.",
        ),
        ("a.html", "<table><tr><td>Yule<td>25 December<tr><td>May Day<td>1 May</table>", "| Yule | 25 December |"),
    ],
)
def test_text_reads_as_a_person_sees_it(name, text, expected):
    assert lines(name, text)[0] == expected


@pytest.mark.parametrize(("encoding", "charset"), [("quoted-printable", "utf-8"), ("base64", "windows-1252")])
def test_confluences_word_export_is_read(encoding, charset):
    message = EmailMessage()
    message.add_related("<h1>Café</h1><p>Lunch is €5.</p>", subtype="html", cte=encoding, charset=charset)
    message.add_related(b"\x89PNG", maintype="image", subtype="png")
    assert lines("Cafe.doc", message.as_bytes()) == ["# Café", "Lunch is €5."]


def test_mdx_keeps_what_its_components_hold():
    page = """import {
  Tabs,
  Tab,
} from '@theme/Tabs';
export const owner = {
  name: 'IT',
};

import duties are refunded. {/* check this */}

<Tabs onChange={(tab) => track({ tab })}>
    <Tab label="Spain" default>
        You get **23** days.
    </Tab>
</Tabs>

:::tip Ask early
Use `<Form>`.
:::
"""
    assert lines("a.mdx", page) == [
        "import duties are refunded.",
        "# Spain",
        "You get 23 days.",
        "# Ask early",
        "Use <Form>.",
    ]
