from datetime import date

import pytest

from deskmate_tools.handbook.connectors.confluence import to_html
from deskmate_tools.handbook.readers import read_content
from tests.documents import pdf
from tests.standins.confluence import GATEWAY, Content


def test_pages_and_attachments_link_to_the_site_even_through_the_gateway(
    confluence, store, deskmate, stored, configure
):
    configure(confluence_api_url=confluence.url + GATEWAY)
    confluence.contents["Pay"].attachments = {"logo.png": (1, b""), "dates.pdf": (1, pdf("Payday is the 25th."))}
    assert "Not a type that I read: Pay/logo.png" in deskmate(*confluence.connect).out
    leave = stored.passage("Leave is")
    assert (leave.url, leave.dated) == (f"{confluence.url}/wiki/spaces/HR/pages/Leave", date(2030, 5, 4))
    assert stored.passage("Payday").url.startswith(f"{confluence.url}/wiki/pages/viewpageattachments")
    assert (confluence.asked(GATEWAY), store.credentials) == (confluence.requests, [])
    confluence.contents["Pay"].attachments["dates.pdf"] = (2, pdf("Payday is the 28th."))
    deskmate("handbook", "sync")
    assert (stored.passage("Payday").text, len(store.requests)) == ("Payday is the 28th.", 2)


@pytest.mark.parametrize("restricted", ["Bands", "inner", "outer", "Pay"])
def test_a_restriction_at_any_level_withdraws_a_page_and_its_attachments(confluence, deskmate, stored, restricted):
    confluence.contents |= {
        "outer": Content("Managers", parent="Pay", type="folder"),
        "inner": Content("Reviews", parent="outer", type="folder"),
        "Bands": Content("Bands", "Bands are secret.", "inner", attachments={"a.txt": (1, b"Also secret.")}),
    }
    deskmate(*confluence.connect)
    assert stored.text.count("secret") == 2
    confluence.contents[restricted].viewers = ["managers"]
    deskmate("handbook", "sync")
    assert ("secret" in stored.text, "Leave" in stored.titles) == (False, True)
    assert "Left out Bands: fewer people may read it" in deskmate("handbook", "list").out
    assert "Bands" not in str(stored.source.problems)
    confluence.contents[restricted].viewers = []
    deskmate("handbook", "sync")
    assert (stored.text.count("secret"), stored.source.left_out) == (2, {})


def test_a_restriction_counts_even_if_the_listing_then_breaks_off(confluence, deskmate, stored):
    deskmate(*confluence.connect)
    confluence.contents["Leave"].viewers = ["managers"]
    confluence.fail(500, "/Pay/")
    assert (deskmate("handbook", "sync").code, stored.titles) == (1, {"Welcome", "Lunch", "Pay"})


def test_a_page_with_unreadable_restrictions_waits_until_an_admin_has_seen_it(confluence, deskmate, stored):
    confluence.fail(403, "/Pay/restriction")
    done = deskmate(*confluence.connect, "--everyone")
    assert (done.code, "  Pay\n" in done.out, "Pay" in stored.titles) == (1, True, False)
    assert (deskmate(*confluence.connect, "--everyone").code, "Pay" in stored.titles) == (0, True)
    confluence.fail(403, "/Leave/restriction")
    assert "I cannot tell who may read 1 document of People" in deskmate("handbook", "sync").err
    assert stored.titles == {"Welcome", "Lunch", "Pay"}


def test_a_token_without_the_scope_for_restrictions_needs_an_audience(confluence, deskmate, stored):
    confluence.fail(401, "/restriction")
    assert (deskmate(*confluence.connect).code, stored.titles) == (2, set())
    assert (deskmate(*confluence.connect, "--group", "SMGR").code, len(stored.titles)) == (0, 4)


def test_a_space_for_named_people_needs_an_audience(confluence, deskmate, stored):
    confluence.space_viewers = ["user ann"]
    assert (deskmate(*confluence.connect).code, stored.titles) == (2, set())


def test_a_renamed_page_is_not_kept_under_both_names(confluence, deskmate, stored):
    deskmate(*confluence.connect)
    confluence.contents["Leave"].title = "Holidays / time off"
    confluence.fail(500, "/Pay/")
    deskmate("handbook", "sync")
    assert stored.passage("Leave is").title == "Holidays / time off"


def test_data_center_under_a_cloud_like_address_is_pointed_to_its_export(confluence, deskmate):
    confluence.fail(404, "/api/v2/")
    assert "export the space as HTML" in deskmate(*confluence.connect).err


def macro(name, body="", **parameters):
    named = "".join(f'<ac:parameter ac:name="{key}">{value}</ac:parameter>' for key, value in parameters.items())
    return f'<ac:structured-macro ac:name="{name}">{named}{body}</ac:structured-macro>'


@pytest.mark.parametrize(
    ("storage", "text"),
    [
        ('<p>Apply by <time datetime="2030-03-01" />.</p>', "Apply by 2030-03-01."),
        ('<p>See <ac:link><ri:page ri:content-title="Sick pay" /></ac:link>.</p>', "See Sick pay."),
        ('<p>Ask <ac:link><ri:user ri:account-id="5b1" /></ac:link></p>', "Ask (a person named on the page)"),
        (macro("expand", "<ac:rich-text-body><p>Two days.</p></ac:rich-text-body>", title="Moving", x="1"), "Moving Two days."),
        (macro("code", "<ac:plain-text-body><![CDATA[a <b> & c]]></ac:plain-text-body>", language="sh"), "a <b> & c"),
        (f"<p>It is {macro('status', title='PAID', colour='Green')} leave.</p>", "It is PAID leave."),
        (macro("toc", maxLevel=2) + "<p>A<ac:placeholder>Type here</ac:placeholder></p>", "A"),
        (macro("excerpt", "<ac:rich-text-body>Unseen</ac:rich-text-body>", hidden="true") + "<p>A</p>", "A"),
        (macro("include", **{"": '<ac:link><ri:page ri:content-title="Bands"/></ac:link>'}), "See the page “Bands”."),
        ('<p>Dental <ac:emoticon ac:name="cross" /></p>', "Dental ✗"),
        ("<ac:task-list><ac:task><ac:task-id>17</ac:task-id><ac:task-status>incomplete</ac:task-status><ac:task-body>Sign</ac:task-body></ac:task></ac:task-list>", "- ☐ Sign"),
        ('<ac:adf-extension><ac:adf-node><ac:adf-attribute key="type">note</ac:adf-attribute><ac:adf-content><p>Once.</p></ac:adf-content></ac:adf-node><ac:adf-fallback><p>Once.</p></ac:adf-fallback></ac:adf-extension>', "Once."),
    ],
)  # fmt: skip
def test_storage_format_reads_as_the_page_shows_it(storage, text):
    title, *blocks = read_content("page.html", to_html("Title", storage)).blocks
    assert (title.text, " ".join(block.text for block in blocks)) == ("Title", text)
