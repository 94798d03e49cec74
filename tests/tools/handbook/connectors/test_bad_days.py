"""A bad day at the source changes nothing."""

import calendar
from itertools import count

import pytest

from tests.standins.confluence import Content

SUBJECTS = ["Bikes", "Cars", "Desks", "Dogs", "Gifts", "Keys", "Phones", "Plants"]
NOINDEX = '<meta name="ROBOTS" content="max-snippet:0, NoIndex">'


@pytest.fixture
def site(web, deskmate):
    for subject in SUBJECTS:
        web.page(f"/hr/{subject}", subject, f"The old rule on {subject}.")
    web.page("/hr/Pay", "Pay", "Pay is monthly.", *SUBJECTS)
    deskmate(*web.connect, "--everyone")
    return web


@pytest.fixture
def space(confluence, deskmate):
    confluence.contents |= {subject: Content(subject, f"The old rule on {subject}.") for subject in SUBJECTS}
    deskmate(*confluence.connect)
    return confluence


def rewrite(site, subjects, word="new"):
    for subject in subjects:
        site.page(f"/hr/{subject}", subject, f"The {word} rule on {subject}.")


@pytest.mark.parametrize("keeps_the_first_page", [False, True])
@pytest.mark.parametrize(
    "notice",
    [
        "<h1>Back soon</h1><p>We cannot show {path} now. Request {n}f.</p>",
        "<h1>{path}</h1><p>Please sign in.</p><a href='/sso?state={n}'>Continue</a>",
        "<h1>Sign in</h1><input type=hidden value={n}><input type=password>",
    ],
)
def test_a_notice_in_place_of_the_site_is_no_good_sync(site, deskmate, stored, notice, keeps_the_first_page):
    before, synced, numbers = stored.text, stored.source.synced_at, count()
    site.files = {"/hr/": site.files["/hr/"]} if keeps_the_first_page else {}
    site.otherwise = lambda request: notice.format(path=request.path, n=next(numbers))
    for _ in range(2):
        assert "could not be synced" in deskmate("handbook", "sync").err
    assert stored.text == before
    assert stored.source.synced_at == synced


def test_a_site_that_redirects_every_page_to_a_notice_changes_nothing(site, deskmate, stored):
    before = stored.text
    site.redirects = dict.fromkeys(site.files, "/hr/down")
    site.page("/hr/down", "Back soon", "We are moving servers.")
    assert deskmate("handbook", "sync").code == 1
    assert stored.text == before


def test_a_notice_in_place_of_a_few_pages_is_never_indexed(site, deskmate, stored):
    for subject in SUBJECTS[:3]:
        site.page(f"/hr/{subject}", "Staff only", "Continue with your company account.")
    deskmate("handbook", "sync")
    assert "company account" not in stored.text
    assert stored.text.count("old rule") == 5
    rewrite(site, SUBJECTS[:3], "old")
    deskmate("handbook", "sync")
    assert stored.text.count("old rule") == 8


@pytest.mark.parametrize(
    "link", ["/hr/events?year={year}&month={month}", "/hr/events/{year}/{month}", "/hr/events/{n}"]
)
def test_a_calendar_neither_floods_the_handbook_nor_stops_deletions(web, deskmate, stored, link):
    def address(n):
        return link.format(year=2030 + n // 12, month=n % 12 + 1, n=n)

    months = {address(n): n for n in range(400)}

    def month(request):
        if (n := months.get(request.path_qs)) is not None:
            return f"<h1>{calendar.month_name[n % 12 + 1]} {2030 + n // 12}</h1>No events. <a href='{address(n + 1)}'>Next</a>"
        return None

    web.otherwise = month
    web.page("/hr/Pay", "Pay", "Pay is monthly.", address(0))
    deskmate(*web.connect, "--everyone")
    assert len(web.asked("events")) < 40
    del web.files["/hr/Lunch"]
    assert "0 added, 0 changed, 1 removed" in deskmate("handbook", "sync").out


def test_pages_that_the_site_disowns_are_left_out(site, deskmate, stored):
    site.page("/hr/Bikes", "Bikes", "A draft.", head=NOINDEX)
    site.page("/hr/Cars", "Cars", "A former version.", head='<link rel="canonical" href="Leave">')
    site.page(
        "/hr/Desks", "Desks", "Desks are shared.", head='<link rel="canonical" href="https://example.com/hr/Desks">'
    )
    site.page("/hr/Dogs", "Dogs", "A withdrawn rule.")
    site.headers = {"/hr/Dogs": {"X-Robots-Tag": "noindex"}, "/hr/Gifts": {"X-Robots-Tag": "otherbot: noindex"}}
    for _ in range(2):
        deskmate("handbook", "sync")
        assert set(stored.source.left_out) == {"Bikes", "Cars", "Dogs"}
        assert not {"Bikes", "Cars", "Dogs"} & stored.titles


@pytest.mark.parametrize("mark", [NOINDEX, '<link rel="canonical" href="/hr/">'])
def test_a_mark_that_every_page_carries_leaves_none_out(web, deskmate, stored, mark):
    web.files = {path: (mark.encode() + data, kind) for path, (data, kind) in web.files.items()}
    deskmate(*web.connect, "--everyone")
    assert len(stored.titles) == 4


def test_a_third_of_a_source_changes_unasked(site, deskmate, stored):
    rewrite(site, SUBJECTS[:4])
    assert deskmate("handbook", "sync").code == 0
    assert stored.text.count("new rule") == 4


def test_more_is_held_until_an_editor_accepts_it(site, deskmate, stored):
    rewrite(site, SUBJECTS[:4])
    del site.files["/hr/Plants"]
    assert "would remove or replace 5 documents of 12" in deskmate("handbook", "sync").err
    assert stored.text.count("old rule") == 8
    assert "Held. Removed: Plants" in deskmate("handbook", "list").out
    assert deskmate("handbook", "accept", site.connect[3], "--yes").code == 0
    assert stored.text.count("new rule") == 4
    assert "Plants" not in stored.titles


def test_a_held_sync_goes_away_when_the_source_recovers(site, deskmate, stored):
    rewrite(site, SUBJECTS)
    deskmate("handbook", "sync")
    rewrite(site, SUBJECTS, "old")
    assert deskmate("handbook", "sync").code == 0
    assert deskmate("handbook", "list", "--json").json[0]["problems"] == []


def test_an_answer_covers_only_the_text_that_was_held(site, deskmate, stored):
    rewrite(site, SUBJECTS)
    deskmate("handbook", "sync")
    rewrite(site, SUBJECTS, "garbled")
    deskmate("handbook", "accept", site.connect[3], "--yes")
    assert stored.text.count("old rule") == 8


def test_a_refused_sync_stays_out(site, deskmate, stored):
    rewrite(site, SUBJECTS)
    deskmate("handbook", "sync")
    deskmate("handbook", "refuse", site.connect[3], "--yes")
    assert deskmate("handbook", "sync").code == 0
    assert stored.text.count("old rule") == 8


def test_a_restriction_counts_while_the_rest_is_held(space, deskmate, stored):
    for subject in SUBJECTS:
        space.contents[subject].status = "archived"
    space.contents["Pay"].viewers = ["managers"]
    del space.contents["Lunch"]  # As a page that is closed to our own account looks.
    deskmate("handbook", "sync")
    assert stored.titles == {"Welcome", "Leave", *SUBJECTS}


@pytest.mark.parametrize("by", ["status", "redirect"])
def test_a_large_part_that_is_closed_goes_at_once(site, deskmate, stored, by):
    for subject in SUBJECTS:
        if by == "status":
            site.fail(403, subject)
        else:
            site.redirects[f"/hr/{subject}"] = f"/sso?next=%2Fhr%2F{subject}"
    deskmate("handbook", "sync")
    assert "old rule" not in stored.text
