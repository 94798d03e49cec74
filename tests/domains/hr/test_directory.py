from datetime import date

from deskmate.settings import load_settings
from deskmate.store.database import open_database
from deskmate_tools.people.person import People
from tests.standins.bamboohr import employee

STAFF = "Email,Country,Working pattern\nann@example.com,France,Mon-Wed\nbob@example.com,Spain,\ndi@example.com,,\n"


def stored(deskmate):
    return {one["email"].partition("@")[0]: one for one in deskmate("people", "list", "--json").json}


def test_a_file_of_balances_adds_to_the_directory_and_says_what_it_assumed(deskmate, import_people):
    assert import_people(STAFF).code == 0
    done = import_people("Email,Holiday balance\nann@example.com,7\nnobody,3\n", "--as-of", "2020-05-01")
    assert (done.code, done.err.startswith('Row 3: Email "nobody"')) == (1, True)
    assert "Balances as of 2020-05-01: Holiday in days." in done.out
    assert "Kept 2 employees" in done.out
    assert deskmate("people", "list", "Ann@example.com").out.splitlines() == [
        "ann@example.com",
        "  Country: France",
        "  Working pattern: Mon-Wed",
        "  Holiday: 7 days left as of 1 May 2020",
    ]


def test_replacing_removes_nobody_while_a_row_is_bad_or_the_file_is_empty(deskmate, import_people):
    import_people(STAFF)
    for text in ("Email,Country\n", "Email,Country\nann@example.com,UK\nbob@example,UK\n"):
        assert (import_people(text, "--replace").code, len(stored(deskmate))) == (1, 3)
    assert import_people("Email,Status\nbob@example.com,Inactive\n").code == 0
    assert list(stored(deskmate)) == ["ann", "di"]
    assert import_people("Email\nann@example.com\n", "--replace").code == 0
    assert {name: one["country"] for name, one in stored(deskmate).items()} == {"ann": "GB"}


def test_a_sync_keeps_what_only_the_file_knows_removes_leavers_and_survives_an_outage(deskmate, import_people, bamboo):
    import_people(STAFF)
    assert deskmate("people", "sync").out == "The directory: 0 new, 2 changed, 0 removed.\n"
    ann = stored(deskmate)["ann"]
    assert (ann["country"], ann["work_days"], ann["manager_email"]) == ("DE", [0, 1, 2], "bob@example.com")
    bamboo.staff["8"]["status"], bamboo.faults["profile"] = "Inactive", [503] * 3
    assert (deskmate("people", "sync").code, len(stored(deskmate))) == (2, 3)
    assert (deskmate("people", "sync").code, list(stored(deskmate))) == (0, ["ann", "di"])


def test_a_sync_removes_many_people_only_after_a_yes(deskmate, bamboo):
    usual = dict(bamboo.staff)
    bamboo.staff |= {str(n): employee("Temp", str(n), f"temp{n}@example.com") for n in range(100, 106)}
    deskmate("people", "sync")
    bamboo.staff = usual
    assert "no longer lists 6 of the directory's 8 people" in deskmate("people", "sync").err
    assert len(stored(deskmate)) == 8
    assert "6 removed" in deskmate("people", "sync", "--yes").out


def test_the_directory_comes_before_a_given_country_and_erasing_removes_both(deskmate, import_people):
    import_people(STAFF)
    with open_database(load_settings()) as engine:
        people = People(engine)
        for user in ("UANN", "UDI"):
            people.remember(user, country="IT")
        assert people.find("UANN", "ANN@example.com", date(2030, 1, 1)).country == "FR"
        assert people.find("UDI", "di@example.com").country == "IT"
        assert people.find("UEVE", "eve@example.com").facts == []
    assert "2 personal records" in deskmate("erase", "UANN", "--yes").out
    assert list(stored(deskmate)) == ["bob", "di"]


def test_half_of_an_hr_systems_settings_is_an_error_that_names_the_rest(deskmate, configure):
    configure(hr_system="bamboohr", hr_system_url="http://127.0.0.1:1")
    assert "DESKMATE_HR_SYSTEM_KEY" in deskmate("people", "sync").err
    configure(hr_system="workday")
    assert "Use bamboohr" in deskmate("people", "sync").err


def test_doctor_tries_the_hr_systems_key_and_never_prints_it(deskmate, bamboo, configure):
    assert "BambooHR answers, with 4 leave types" in deskmate("doctor").out
    configure(hr_system_key="a-wrong-key-0123")
    done = deskmate("doctor")
    assert ("does not accept our API key" in done.out, "a-wrong-key" in done.out + done.err) == (True, False)
