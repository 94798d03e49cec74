import json
from datetime import UTC, datetime

from deskmate_tools.handbook.connectors.notion import title_of, to_commonmark
from deskmate_tools.handbook.readers import read_content
from deskmate_tools.handbook.splitting import split
from tests.documents import pdf

PAGE = """\
First rule. {color="blue"}
Second rule, from <mention-date start="2030-01-01" end="2030-02-01"/>.
<callout icon="💡" color="gray_bg">
\tAsk <mention-user url="user://1">Ann</mention-user> about \\<page\\> limits.
</callout>
## Rates {toggle="true"}
\t<table header-row="true">
\t\t<colgroup><col/></colgroup>
\t\t<tr>
\t\t\t<td>City</td>
\t\t\t<td>Rate</td>
\t\t</tr>
\t\t<tr>
\t\t\t<td>Oslo | Bergen</td>
\t\t\t<td color="red">~~90~~ **120**</td>
\t\t</tr>
\t</table>
## Steps
<details>
<summary>Before you go:</summary>
\t- [x] Book
\t\t- Early
</details>
![Map](https://files.example/map.png?X-Amz-Signature=abc)
<file src="https://files.example/a.pdf?X-Amz-Signature=abc">The form</file>
<page url="https://www.notion.so/1">Secret plans</page>
<unknown url="https://www.notion.so/2" alt="bookmark"/>
"""


def test_notions_markdown_reads_as_the_page_shows_it():
    page = {"properties": {"title": {"type": "title", "title": [{"plain_text": "Trips: rules"}]}}}
    passages = split("a", read_content("a.md", to_commonmark(page, PAGE)))
    assert [(passage.heading, " ".join(passage.text.split())) for passage in passages] == [
        ("Trips: rules", "First rule. Second rule, from 2030-01-01 to 2030-02-01. Ask Ann about <page> limits."),
        ("Trips: rules › Rates", "| City | Rate | |---|---| | Oslo \\| Bergen | 120 |"),
        ("Trips: rules › Steps › Before you go:", "- ☑ Book - Early"),
        ("Trips: rules › Steps", "The form"),
    ]


def test_a_recorded_page_is_understood(shared):
    page, text = (
        json.loads((shared / f"provider-samples/notion-page{end}.json").read_text()) for end in ("", "-markdown")
    )
    [passage] = split("a", read_content("a.md", to_commonmark(page, text["markdown"])))
    assert (passage.title, passage.section) == (title_of(page), "New Section")


def test_pages_in_toggles_database_rows_and_uploads_are_read(notion, store, deskmate, stored):
    toggle = notion.block(notion.block(notion.root, "column_list"), "toggle")
    offices = notion.add(notion.add(toggle, "Offices"), "List", is_database=True)
    rows = {
        city: notion.add(offices, city, properties={"Desks": {"type": "number", "number": desks}})
        for city, desks in {"Oslo": 0, "Rome": 12, "Bern": 7}.items()
    }
    file = {"url": store.signed("upload-1/rates.pdf", pdf("Mileage is 45p."))}
    notion.block(toggle, "pdf", type="file", file=file)
    notion.block(toggle, "file", type="external", external={"url": f"{store.url}/linked.pdf"}, name="linked.pdf")
    deskmate(*notion.connect, "--everyone")
    assert (stored.passage("Desks: 0").title, stored.passage("Desks: 7").url) == ("Oslo", notion.link(rows["Bern"]))
    assert (stored.passage("Mileage").document, store.credentials) == ("Welcome/rates.pdf", [])
    file["url"] += "renewed"
    assert ("0 changed" in deskmate("handbook", "sync").out, len(store.requests)) == (True, 1)
    notion.cuts_queries_short = True
    assert ("only part of a database" in deskmate("handbook", "sync").err, "Bern" in stored.titles) == (True, True)


def test_a_wiki_is_a_database(notion, deskmate, stored):
    wiki = notion.add(None, "Wiki", is_database=True)
    notion.add(wiki, "Bikes", "Bikes go in the shed.")
    deskmate(*notion.connect[:3], f"{notion.link(wiki)}?v={'b' * 32}", "--everyone")
    assert (stored.source.name, stored.titles) == ("Wiki", {"Bikes"})


def test_a_long_page_is_put_together_in_order(notion, deskmate, stored):
    part, unshared = notion.add(None, "", "## Sickness\nCall by nine."), notion.add(None, "", "Secret.", shared=False)
    leave = notion.pages[notion.ids["Leave"]]
    leave.markdown = f'<unknown url="https://www.notion.so/p#{part.replace("-", "")}"/>\n## Last\nThe end.'
    leave.unknown_block_ids = [part, unshared]
    deskmate(*notion.connect, "--everyone")
    assert [passage.section for passage in stored.passages if passage.title == "Leave"] == ["Sickness", "Last"]


def test_an_edit_that_leaves_the_time_unchanged_is_not_missed(notion, deskmate, stored):
    leave, pay = (notion.pages[notion.ids[title]] for title in ("Leave", "Pay"))
    leave.edited = f"{datetime.now(UTC):%Y-%m-%dT%H:%M}:00.000Z"
    notion.block(notion.ids["Pay"], "synced_block", synced_from={"block_id": "elsewhere"})
    deskmate(*notion.connect, "--everyone")
    leave.markdown, pay.markdown = "Leave is 30 days.", "Pay is weekly."
    assert "2 changed" in deskmate("handbook", "sync").out


def test_an_unshared_page_is_left_out_and_a_new_one_comes_in(notion, deskmate, stored):
    deskmate(*notion.connect, "--everyone", "--admit-new-pages")
    notion.pages[notion.ids["Pay"]].shared = False
    notion.add(notion.root, "Leave", "A second page of this name.")
    deskmate("handbook", "sync")
    assert (len(stored.passages), "Pay" in stored.titles, list(stored.source.left_out)) == (4, False, ["Pay"])


def test_a_restricted_subtree_never_leaks_through_the_tree(notion, deskmate, stored):
    deskmate(*notion.connect, "--everyone")
    deskmate(*notion.connect[:3], notion.ids["Pay"], "--group", "SMGR", "--admit-new-pages")
    assert stored.passage("Pay is").group == "SMGR"
    notion.add(notion.ids["Pay"], "Bands", "Bands are secret.")
    deskmate(*notion.connect)
    assert "secret" not in stored.text
    deskmate("handbook", "sync")
    assert stored.passage("secret").group == "SMGR"
