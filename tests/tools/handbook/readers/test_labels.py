"""A passage keeps whom it is for, and lends that to no neighbour."""

import docx
import openpyxl
import pptx
import pytest
from docx.shared import Pt
from openpyxl.styles import Font
from reportlab import platypus

from deskmate_tools.handbook.connectors.confluence import to_html
from deskmate_tools.handbook.connectors.notion import to_commonmark
from tests.documents import drawn, lines, pdf, read, saved

FILLER = ("Tell your team in good time, and agree who covers for you. " * 7).strip()
CITIES = [f"Harbour town {letter}" for letter in "ABCDEFGHIJKLMNOPQRST"]


def passage_with(words, name, data):
    [found] = [passage.full_text for passage in read(name, data).passages if words in passage.text]
    return found


def assert_each_keeps_its_country(name, data):
    norway, chile = passage_with("31 days", name, data), passage_with("17 days", name, data)
    assert "Norway" in norway
    assert "Chile" in chile
    assert "Norway" not in chile
    assert "Chile" not in norway


def assert_the_end_is_for_everyone(name, data):
    assert "Chile" not in passage_with("Everyone", name, data)


def both(pattern, separator=""):
    rules = [("a", "Norway", "You get 31 days."), ("b", "Chile", "You get 17 days.")]
    return separator.join(
        pattern.replace("KEY", key).replace("NAME", name).replace("FILLER", FILLER).replace("RULE", rule)
        for key, name, rule in rules
    )


BODY = "<p>FILLER</p><p>RULE</p>"
PANELS = {
    "linked tabs": both("<button role=tab aria-controls=KEY>NAME</button>")
    + both(f"<div id=KEY role=tabpanel hidden>{BODY}</div>"),
    "tabs in a nav": f"<nav>{both('<a data-toggle=tab href=#KEY>NAME</a>')}</nav>" + both(f"<div id=KEY>{BODY}</div>"),
    "jQuery tabs": f"<div class=ui-tabs><ul>{both('<li><a href=#KEY>NAME</a>')}</ul>"
    + both(f"<div id=KEY style='display: none'>{BODY}</div>")
    + "</div>",
    "tabs by order": f"<ul role=tablist>{both('<li role=tab>NAME')}</ul>"
    + f"<div>{both(f'<div role=tabpanel hidden>{BODY}</div>')}</div>",
    "scripted tabs": f"<div class=tab>{both('<button class=tablinks onclick=show()>NAME</button>')}</div>"
    + both(f"<div class=tabcontent style=display:none>{BODY}</div>"),
    "MkDocs tabs": f"<div class=tabbed-labels>{both('<label>NAME</label>')}</div>"
    + f"<div class=tabbed-content>{both(f'<div class=tabbed-block>{BODY}</div>')}</div>",
    "radio tabs": both(f"<input type=radio hidden><label>NAME</label><div class=tab-content>{BODY}</div>"),
    "headings in tabs": both("<button role=tab id=KEY>NAME</button>")
    + both(f"<div role=tabpanel aria-labelledby=KEY><h1>Days</h1>{BODY}</div>"),
    "details": both(f"<details><summary><h3>NAME</h3></summary>{BODY}</details>"),
    "Notion's export": both(f"<ul class=toggle><li><details><summary>NAME</summary>{BODY}</details></ul>"),
    "buttons": both(f"<button class=accordion>NAME</button><div style=display:none>{BODY}</div>"),
    "wrapped buttons": both(f"<div class=accordion-item><h2><button>NAME</button></h2><div hidden>{BODY}</div></div>"),
    "no buttons": both(f"<div class=faq-question>NAME</div><div class=faq-answer style=display:none>{BODY}</div>"),
    "Confluence's export": both(
        "<div class=expand-container><div class=expand-control><span class=expand-control-text>NAME</span></div>"
        f"<div class=expand-content>{BODY}</div></div>"
    ),
    "cards": both(f"<div class=card><div><b>NAME</b></div>{BODY}</div>"),
    "fieldsets": both(f"<fieldset><legend>NAME</legend>{BODY}</fieldset>"),
}


@pytest.mark.parametrize("kind", PANELS)
def test_a_panel_keeps_its_label(kind):
    page = f"<h1>Leave</h1>{PANELS[kind]}<p>Everyone books online.</p>"
    assert_each_keeps_its_country("a.html", page)
    assert_the_end_is_for_everyone("a.html", page)


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("a.md", "<details>\n<summary>NAME</summary>\n\nFILLER\n\nRULE\n\n</details>"),
        ("a.md", '=== "NAME"\n\n    FILLER\n\n    RULE'),
        ("a.md", '??? note "NAME"\n    FILLER\n\n    RULE'),
        ("a.md", '{% tab title="NAME" %}\nFILLER\n\nRULE\n{% endtab %}'),
        ("a.md", '{{< tab "NAME" >}}\nFILLER\n\nRULE\n{{< /tab >}}'),
        ("a.md", ":::details NAME\nFILLER\n\nRULE\n:::"),
        ("a.md", '<TabItem value="KEY" label="NAME">\n\nFILLER\n\nRULE\n\n</TabItem>'),
        ("a.mdx", '<Accordion title="NAME">\n    FILLER\n\n    RULE\n</Accordion>'),
        ("a.md", "> **NAME**\n>\n> FILLER\n>\n> RULE"),
    ],
)
def test_a_fold_in_markdown_keeps_its_label(name, pattern):
    page = "# Leave\n\n" + both(pattern, "\n\n") + "\n\nEveryone books online."
    assert_each_keeps_its_country(name, page)
    assert_the_end_is_for_everyone(name, page)


def test_a_confluence_expand_keeps_its_label():
    storage = both(
        '<ac:structured-macro ac:name="expand"><ac:parameter ac:name="title">NAME</ac:parameter>'
        f"<ac:rich-text-body>{BODY}</ac:rich-text-body></ac:structured-macro>"
    )
    page = to_html("Leave", f"{storage}<p>Everyone books online.</p>")
    assert_each_keeps_its_country("a.html", page)
    assert_the_end_is_for_everyone("a.html", page)


@pytest.mark.parametrize(
    "pattern",
    [
        "<details>\n<summary>**NAME**</summary>\n\tFILLER\n\tRULE\n</details>",
        '<details color="red">\n<summary>NAME</summary>\n\t- FILLER\n\t- RULE\n</details>',
        '## NAME {toggle="true"}\n\tFILLER\n\tRULE',
        '<callout icon="💡">\n\t**NAME**\n\tFILLER\n\tRULE\n</callout>',
    ],
)
def test_a_notion_toggle_keeps_its_label(pattern):
    page = to_commonmark({"properties": {}}, both(pattern, "\n") + "\nEveryone books online.")
    assert_each_keeps_its_country("a.md", page)
    assert_the_end_is_for_everyone("a.md", page)
    assert "*" not in passage_with("31 days", "a.md", page)


def test_a_notion_heading_that_folds_ends_the_heading_before_it():
    page = to_commonmark(
        {"properties": {}}, '## Norway\nYou get 31 days.\n## Chile {toggle="true"}\n\tYou get 17 days.'
    )
    assert_each_keeps_its_country("a.md", page)


def test_folds_keep_the_line_that_introduces_them():
    page = "<p>We never pay in:</p>" + both("<details><summary>NAME</summary>RULE</details>") + "<p>Everyone asks."
    assert "never" in passage_with("17 days", "a.html", page)
    assert "never" not in passage_with("Everyone", "a.html", page)


@pytest.mark.parametrize(
    "page",
    [
        "<button>Print</button><div hidden>Draft rates</div>",
        "<a href=#old>Rates</a><div id=old hidden>Draft rates</div>",
        "<div class=faq><h2>Rates</h2><div hidden>Draft rates</div></div>",
        "<table class=table><tr><td><a href=#old>Rates</a></table><div id=old hidden>Draft rates</div>",
    ],
)
def test_hidden_text_that_no_click_shows_stays_out(page):
    assert "Draft" not in " ".join(lines("a.html", f"<p>Hello.</p>{page}"))


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("a.md", "**NAME**\n\nFILLER\n\nRULE\n\n"),
        ("a.md", "**NAME**\nFILLER\n\nRULE\n\n"),
        ("a.md", "**NAME:** FILLER\n\nFILLER RULE\n\n"),
        ("a.md", "**NAME**: FILLER FILLER RULE\n\n"),
        ("a.md", "- **NAME:** FILLER FILLER RULE\n"),
        ("a.html", "<b>NAME</b><br>FILLER<p>RULE</p>"),
        ("a.html", "<dl><dt>NAME<dd>FILLER<dd>FILLER RULE</dl>"),
        ("a.html", "<p><b>NAME</b><p>FILLER<p><b><i>Days in KEY</i></b><p>RULE"),
        ("a.html", "<h2>NAME</h2><p>FILLER<h2>Days</h2><p>RULE"),
    ],
)
def test_a_bold_label_or_a_heading_reaches_all_its_text(name, pattern):
    assert_each_keeps_its_country(name, both(pattern))


def test_a_bold_line_that_introduces_a_list_ends_with_it():
    page = f"**We never pay for:**\n\n- {FILLER}\n- Fines\n\n{FILLER} Taxis are refunded."
    assert "never" in passage_with("Fines", "a.md", page)
    assert "never" not in passage_with("Taxis", "a.md", page)


def test_a_bold_opening_in_a_pdf_reaches_all_its_text():
    parts = both("<b>NAME:</b> FILLER|FILLER RULE", "|").split("|")
    assert_each_keeps_its_country("a.pdf", pdf(*(one for part in parts for one in (part, platypus.Spacer(1, 12)))))


def test_larger_bold_lines_in_word_head_smaller_ones():
    document = docx.Document()
    for line in both("14NAME|11Days in KEY|00RULE", "|").split("|"):
        run = document.add_paragraph().add_run(line[2:])
        run.bold, run.font.size = line[0] == "1", Pt(int(line[:2]) or 11)
    assert_each_keeps_its_country("a.docx", saved(document))


@pytest.mark.parametrize(
    ("upper", "lower"),
    [
        (("NAME", "Helvetica-Bold", 10.5), ("Days in KEY", "Helvetica-Bold", 10)),
        (("NAME", "Helvetica-Bold", 14), ("Days in KEY", "Helvetica-BoldOblique", 14)),
        (("4. NAME", "Helvetica-Bold", 10), ("4.1 Days in KEY", "Helvetica-Bold", 10)),
        (("NAME", "Helvetica-Bold", 10), ("Days", "Helvetica-Bold", 10)),
    ],
)
def test_a_subheading_in_a_pdf_keeps_its_parent(upper, lower):
    texts = both(f"{upper[0]}|{FILLER[:58]}|{lower[0]}|RULE", "|").split("|")
    fonts = [upper[1:], (), lower[1:], ()] * 2
    assert_each_keeps_its_country("a.pdf", drawn([(72, 700 - 30 * n, text, *fonts[n]) for n, text in enumerate(texts)]))


def test_the_columns_of_a_slide_keep_their_labels():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts.get_by_name("Comparison"))
    for holder, text in zip(slide.placeholders, ["Leave", *both("NAME|FILLER\nRULE", "|").split("|")], strict=True):
        holder.text = text
    assert_each_keeps_its_country("a.pptx", saved(deck))


def test_short_columns_of_a_slide_keep_their_labels():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts.get_by_name("Comparison"))
    for holder, text in zip(slide.placeholders, ["Leave", *both("NAME|RULE", "|").split("|")], strict=True):
        holder.text = text
    assert_each_keeps_its_country("a.pptx", saved(deck))


def rates(last):
    return [["City", "Leave"], *([city, "20 days"] for city in CITIES), ["Far end", last]]


def html_rows(rows):
    return "".join("<tr>" + "".join(f"<td>{cell}" for cell in row) for row in rows)


def sheet(rows, bold=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cell in bold:
        book.active[cell].font = Font(bold=True)
    return saved(book)


def word_of(*parts):
    document = docx.Document()
    for part in parts:
        if isinstance(part, str):
            document.add_paragraph(part)
            continue
        for cells, row in zip(document.add_table(len(part), len(part[0])).rows, part, strict=True):
            for cell, text in zip(cells.cells, row, strict=True):
                cell.text = text
    return saved(document)


def in_format(name, *parts):
    """Each part is a line of text or a table's rows."""
    if name in ("a.docx", "a.pdf"):
        return word_of(*parts) if name == "a.docx" else pdf(*parts)
    if name in ("a.html", "a.md"):
        return "\n\n".join(f"<p>{p}</p>" if isinstance(p, str) else f"<table>{html_rows(p)}</table>" for p in parts)
    rows = [row for part in parts for row in ([[], [part]] if isinstance(part, str) else part)]
    return sheet(rows) if name == "a.xlsx" else "\n".join(map(",".join, rows))


FORMATS = ["a.html", "a.docx", "a.pdf", "a.xlsx", "a.csv"]


@pytest.mark.parametrize("name", FORMATS)
def test_every_row_keeps_the_line_above_its_table(name):
    assert_each_keeps_its_country(name, in_format(name, "In Norway", rates("31 days"), "In Chile", rates("17 days")))


@pytest.mark.parametrize("name", ["a.html", "a.docx", "a.pdf"])
def test_a_numbered_caption_may_stand_under_its_table(name):
    parts = rates("31 days"), "Table 1: Norway", rates("17 days"), "Table 2: Chile"
    assert_each_keeps_its_country(name, in_format(name, *parts))


@pytest.mark.parametrize(
    "pattern", ["<table><caption>{}</caption>{}</table>", "<figure><table>{1}</table><figcaption>{0}</figure>"]
)
def test_a_caption_belongs_to_its_own_table_alone(pattern):
    page = pattern.format("Norway", html_rows(rates("31 days"))) + f"<table>{html_rows(rates('17 days'))}</table>"
    assert "Norway" in passage_with("31 days", "a.html", page)
    assert "Norway" not in passage_with("17 days", "a.html", page)


@pytest.mark.parametrize("name", FORMATS)
def test_a_group_named_beside_its_first_row_reaches_the_others(name):
    rows = [["Country", "Role", "Leave"], ["Norway", "Cook", "9"], ["", "Pilot", "31"], ["Chile", "Cook", "8"]]
    assert lines(name, in_format(name, [*rows, ["", "Pilot", ""]]))[-3:] == [
        "| Country | Role | Leave | > | Norway | Pilot | 31 |",
        "| Country | Role | Leave | > | Chile | Cook | 8 |",
        "| Country | Role | Leave | > | Chile | Pilot |  |",
    ]


@pytest.mark.parametrize("name", FORMATS)
def test_a_group_named_in_a_row_of_its_own_reaches_the_rows_below(name):
    rows = [["City", "Leave"], ["Norway", ""], *rates("31 days")[1:], ["Chile", ""], ["Far end", "17 days"]]
    assert "Norway\n\n| City" in passage_with("31 days", name, in_format(name, rows))
    assert lines(name, in_format(name, rows))[-1] == "Chile | City | Leave | > | Far end | 17 days |"


def test_groups_inside_groups_are_both_kept():
    table = "Country,Site,Role,Days\nNorway,Dock,Cook,1\n,,Pilot,2\n,Yard,Cook,3\n,,Pilot,4\nChile,Quay,Cook,5"
    assert lines("a.csv", table)[3].endswith("| Norway | Yard | Pilot | 4 |")


def test_a_row_of_units_does_not_hide_the_groups():
    assert lines("a.csv", "Country,Role,Leave\n,,days\nNorway,Cook,1\n,Pilot,2")[-1].endswith("| Norway | Pilot | 2 |")


def test_a_row_without_values_is_no_group_and_a_total_joins_none():
    assert [line.partition(" > ")[2] for line in lines("a.csv", "Role,Bonus\nIntern,\nCook,5\nPilot,7\n,12")] == [
        "| Intern |  |",
        "| Cook | 5 |",
        "| Pilot | 7 |",
        "|  | 12 |",
    ]


HOTELS = [["City", "Hotel", "Meal"], ["Oslo", "90", "20"], ["Lima", "60", "12"], ["Bern", "95", "25"]]
MILES = [["Vehicle", "Cents"], ["Car", "40"], ["Bike", "15"]]


def beside(left, right, down=0, gap=1):
    right = [[]] * down + right + [[]] * len(left)
    left = left + [[""] * len(left[0])] * (len(right) - 2 * len(left))
    return [ours + [""] * gap + theirs for ours, theirs in zip(left, right, strict=False)]


@pytest.mark.parametrize("name", ["a.xlsx", "a.csv"])
@pytest.mark.parametrize(
    "rows",
    [
        [*HOTELS, [], *MILES],
        [*MILES, [], [], *HOTELS],
        [*HOTELS, [], ["Mileage"], *(["", "", "", *row] for row in MILES)],
        beside(HOTELS, MILES),
        beside(MILES, HOTELS),
        beside(HOTELS, MILES, down=2),
        beside(HOTELS[:1] + HOTELS[2:], MILES),
    ],
)
def test_each_table_on_a_sheet_has_its_own_header(name, rows):
    read_lines = lines(name, in_format(name, rows))
    assert "| Vehicle | Cents | > | Bike | 15 |" in read_lines
    assert "| City | Hotel | Meal | > | Bern | 95 | 25 |" in read_lines


def test_tables_that_touch_are_known_by_their_bold_headers():
    book = sheet(beside(HOTELS, MILES, down=1, gap=0), bold=["A1", "B1", "C1", "D2", "E2"])
    assert lines("a.xlsx", book)[-1] == "| Vehicle | Cents | > | Bike | 15 |"


def test_a_list_beside_a_table_joins_none_of_its_rows():
    book = sheet(beside(HOTELS, [["Airlines"], ["Polar Air"]], down=2), bold=["E3"])
    assert lines("a.xlsx", book)[-2:] == ["Airlines", "Polar Air"]


def test_empty_rows_and_columns_inside_one_table_only_space_it_out():
    table = "City,Hotel,,Meal,Taxi\n\nOslo,90,,20,9\n\nLima,Ask us,,Ask us,none\nBern,95,,25,8\n\nRiga,50,,10,"
    assert [line.partition(" > ")[0] for line in lines("a.csv", table)] == ["| City | Hotel | Meal | Taxi |"] * 4


TEAMS = [["Team", "Day"], ["Docks", "$10"], ["Fleet", "$20"]]
NIGHTS = [["Night", "Call"], ["$11", "$12"], ["$21", "$22"]]


def test_columns_on_the_next_page_are_joined_to_their_rows():
    book = pdf(TEAMS, "page", NIGHTS)
    assert lines("a.pdf", book)[-1] == "| Team | Day | Night | Call | > | Fleet | $20 | $21 | $22 |"
    assert read("a.pdf", book).passages[-1].page == "1–2"


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 2, 1, 3)])
def test_a_long_wide_table_is_joined_in_either_order_of_printing(order):
    parts = [TEAMS, NIGHTS, [["Gates", "$30"], ["Yards", "$40"]], [["$31", "$32"], ["$41", "$42"]]]
    book = pdf(*[one for n in order for one in (parts[n], "page")][:-1])
    assert lines("a.pdf", book)[-1] == "| Team | Day | Night | Call | > | Yards | $40 | $41 | $42 |"


def test_a_single_column_on_the_next_page_is_joined_too():
    book = pdf(TEAMS, "page", [row[:1] for row in NIGHTS])
    assert lines("a.pdf", book)[-1] == "| Team | Day | Night | > | Fleet | $20 | $21 |"


def test_columns_that_cannot_be_matched_to_rows_are_reported():
    warnings = read("a.pdf", pdf(TEAMS, "page", [*NIGHTS, ["$1", "$2"]])).warnings
    assert "without its rows' names" in " ".join(warnings)


def test_another_table_of_the_same_size_is_not_joined():
    book = pdf(TEAMS, "page", [["Service", "Leave"], ["0-2 years", "20 days"], ["3-5 years", "25 days"]])
    assert lines("a.pdf", book)[-1].endswith("> | 3-5 years | 25 days |")


NESTED = ["- We refund", "  - trains", "- We do not refund", "  - fines", "    - for parking", "- Keep receipts"]
ITEMS = [(len(line) // 2 - len(line.lstrip()) // 2, line.strip(" -")) for line in NESTED]


@pytest.mark.parametrize("way", ["styles", "indents", "typed"])
def test_a_word_list_is_nested_by_its_indents(way):
    document = docx.Document()
    for depth, text in ITEMS:
        style = {"styles": f"List Bullet {depth + 1}".removesuffix(" 1"), "indents": "List Bullet"}.get(way)
        paragraph = document.add_paragraph(text if style else f"•\t{text}", style)
        if way != "styles":
            paragraph.paragraph_format.left_indent = Pt(18 * (depth + 1))
    assert lines("a.docx", saved(document)) == NESTED


@pytest.mark.parametrize("item", ['<ul><li style="margin-left:{1}pt">{2}</ul>', "<ul><li class=ql-indent-{0}>{2}</ul>"])
def test_a_web_list_is_nested_by_its_indents(item):
    assert lines("a.html", "".join(item.format(depth, 36 * depth + 36, text) for depth, text in ITEMS)) == NESTED


@pytest.mark.parametrize("font", ["Helvetica", "Helvetica-Bold"])
def test_a_pdf_list_is_nested_by_its_indents_across_pages(font):
    placed = [
        (72 + 18 * depth, 600 - 14 * n, f"• {text}", "Helvetica" if depth else font, 10)
        for n, (depth, text) in enumerate(ITEMS)
    ]
    assert lines("a.pdf", drawn(placed[:3], placed[3:])) == NESTED


def test_bullets_that_a_browser_draws_as_shapes_mark_items():
    def page(canvas):
        for n, (depth, text) in enumerate(ITEMS):
            canvas.circle(72 + 30 * depth, 604 - 14 * n, 2, fill=not depth)
            canvas.drawString(83 + 30 * depth, 600 - 14 * n, text)

    assert lines("a.pdf", drawn(page)) == NESTED


def test_lettered_items_in_a_pdf_lie_in_their_clause():
    texts = ["1. We do not refund:", "a. fines", "b. tips", "2. Keep receipts."]
    page = [(72, 600 - 14 * n, text) for n, text in enumerate(texts)]
    assert lines("a.pdf", drawn(page)) == ["1. We do not refund:", "  a. fines", "  b. tips", "2. Keep receipts."]
