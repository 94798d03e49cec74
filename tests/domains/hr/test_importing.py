"""`people import` understands real exports, says what it understood, and asks where it cannot know."""

import pytest

WORKDAY = """\
Employee ID,Worker,Email - Primary Work,Location Address - Country,Worker's Manager,Active Status,Scheduled Weekly Hours
0014,Ann Archer,ann@example.com,Germany,Bob Baker (0002),Yes,20
0002,Bob Baker,bob@example.com,Germany,,Yes,40
0003,Cy Gone,cy@example.com,Germany,Bob Baker (0002),No,40
"""
PERSONIO = """\
Vorname (bürgerlich);Nachname (bürgerlich);E-Mail;Feiertagskalender;Vorgesetzte(r);Status;Wochenstunden
Ann;Archer;ann@example.com;Deutschland (Bayern);Bob Baker;Aktiv;20,00
Bob;Baker;bob@example.com;Deutschland (Berlin);;Auszeit;40,00
Cy;Gone;cy@example.com;Deutschland (Berlin);Bob Baker;Inaktiv;40,00
"""
HIBOB = """\
Display name,Email,Site country,Manager's email,Lifecycle status,Weekly hours
Ann Archer,ann@example.com,Germany,bob@example.com,Employed,20
Bob Baker,bob@example.com,Germany,,Parental leave,40
Cy Gone,cy@example.com,Germany,bob@example.com,Terminated,40
"""
BAMBOO = """\
"Last name, First name",Work Email,Country,Reporting to,Employment Status,Termination Date,Standard Hours Per Week
"Archer, Ann",ann@example.com,Germany,Bob Baker,Part-Time,0000-00-00,20
"Baker, Bob",bob@example.com,Germany,,Full-Time,,40
"Gone, Cy",cy@example.com,Germany,Bob Baker,Full-Time,2020-05-31,40
"""


@pytest.fixture
def stored(deskmate):
    return lambda: {one["email"].partition("@")[0]: one for one in deskmate("people", "list", "--json").json}


def balances(person):
    return {one["name"]: (float(one["amount"]), one["unit"]) for one in person["balances"]}


@pytest.mark.parametrize("export", [WORKDAY, PERSONIO, HIBOB, BAMBOO], ids=["Workday", "Personio", "HiBob", "BambooHR"])
def test_an_hr_systems_export_keeps_country_manager_hours_and_status(import_people, stored, export):
    assert import_people(export).code == 0
    people = stored()
    assert list(people) == ["ann", "bob"]
    assert people["ann"]["country"] == "DE"
    assert people["ann"]["manager_email"] == "bob@example.com"
    assert people["ann"]["workload"].startswith("20")


def test_a_column_that_was_named_once_is_remembered(import_people, stored):
    assert "nobody has a country" in import_people("Email,Based\nann@example.com,Spain\n").out
    assert import_people("Email,Based\nann@example.com,Spain\n", "--column", "country=based").code == 0
    assert "Based as country" in import_people("Based,Email\nFrance,bob@example.com\n").out
    assert [one["country"] for one in stored().values()] == ["ES", "FR"]


@pytest.mark.parametrize(("pair", "cause"), [("land=Based", "The fields are"), ("country=Base", 'no column "Base"')])
def test_a_column_that_cannot_be_meant_changes_nothing(import_people, stored, pair, cause):
    assert cause in import_people("Email,Based\nann@example.com,Spain\n", "--column", pair).err
    assert stored() == {}


def test_who_has_left_is_read_from_the_status_and_the_dates(import_people, stored):
    done = import_people(
        "Email,Employment status,Employment type,Hire date,Leaving date\n"
        "sacked@example.com,Terminated for Cause,Permanent,,\n"
        "retired@example.com,Retired,Permanent,,\n"
        "lapsed@example.com,Active,Permanent,2010-01-01,2020-01-01\n"
        ",Voluntarily Terminated,Permanent,,\n"
        "back@example.com,Active,Permanent,2021-01-01,2020-01-01\n"
        "forever@example.com,Active,Permanent,,9999-12-31\n"
    )
    assert done.code == 0
    assert list(stored()) == ["back", "forever"]


def test_an_unknown_status_is_a_question_whose_answer_is_remembered(import_people, stored):
    file = "Email,Status\nann@example.com,Active\nbob@example.com,Benched\ncy@example.com,Not active\n"
    assert "--current Benched or --left Benched" in import_people(file).err
    assert list(stored()) == ["ann"]
    import_people(file, "--current", "benched", "--left", "Not active")
    assert import_people(file).code == 0
    assert list(stored()) == ["ann", "bob"]


def test_someone_new_at_a_leavers_address_gets_neither_their_balances_nor_their_team(import_people, stored):
    import_people(
        "Email,Name,Manager,PTO balance\njs@example.com,Jo Smith,x@example.com,9\nal@example.com,Al,Jo Smith,"
    )
    assert "inherits nothing: js@example.com" in import_people("Email,Name\njs@example.com,Jay Smith\n").out
    people = stored()
    assert people["js"]["balances"] == []
    assert [one["manager_email"] for one in people.values()] == [None, None]


def test_a_new_surname_is_the_same_person(import_people, stored):
    import_people("Email,Name,PTO balance\njo@example.com,Jo Smith,9\n")
    import_people("Email,Name\njo@example.com,Jo Okafor\n")
    assert balances(stored()["jo"]) == {"PTO": (9, "days")}


def test_a_file_of_one_balance_keeps_the_others_and_money_is_no_leave(import_people, stored):
    import_people("Email,Holiday balance,Sick leave balance\nann@example.com,12,8\n")
    done = import_people("Email,Sick leave balance (Std.),Loan balance,Holiday balance (EUR)\nann@example.com,6,700,80")
    assert "Loan balance, Holiday balance (EUR)" in done.err
    assert balances(stored()["ann"]) == {"Holiday": (12, "days"), "Sick leave": (6, "hours")}


def test_a_row_for_each_balance_has_its_own_unit(import_people, stored):
    import_people("Email,Time Off Plan,Balance,Unit of Time\nann@example.com,PTO,64,H\nann@example.com,Gym,300,GBP\n")
    assert balances(stored()["ann"]) == {"PTO": (64, "hours")}


def test_balances_that_are_too_high_for_days_are_a_question(import_people, stored):
    file = "Email,PTO balance\nann@example.com,136\nbob@example.com,72\n"
    assert "--days or --hours" in import_people(file).err
    assert balances(stored()["ann"]) == {}
    assert import_people(file, "--hours").code == 0


def test_one_balance_that_is_high_for_days_is_named(import_people):
    done = import_people("Email,PTO balance\nann@example.com,200\nbob@example.com,12\ncy@example.com,14\n")
    assert "high for days, so check them: ann@example.com" in done.out


def test_a_manager_is_found_in_the_directory_or_else_named(import_people, stored):
    import_people("Email,Name\nbob@example.com,Bob Baker\n")
    done = import_people("Email,Manager\nann@example.com,Bob Baker (17)\ncy@example.com,Di Unknown\n")
    assert stored()["ann"]["manager_email"] == "bob@example.com"
    assert "not linked: Di Unknown" in done.out


def test_removing_many_people_needs_a_yes(import_people, stored):
    rows = [f"p{number}@example.com" for number in range(20)]
    import_people("\n".join(["Email", *rows]))
    cut_off = "\n".join(["Email", *rows[:14]])
    assert "removes 6 of the directory's 20 people" in import_people(cut_off, "--replace").err
    assert len(stored()) == 20
    import_people(cut_off, "--replace", "--yes")
    assert len(stored()) == 14


def test_the_end_of_a_leave_year_makes_nobody_a_leaver(import_people, stored):
    import_people("Email,Holiday balance,End date\nann@example.com,3,2020-12-31\n")
    assert list(stored()) == ["ann"]


def test_an_employee_number_that_a_spreadsheet_changed_still_links_the_manager(import_people, stored):
    import_people("Employee ID,Email,Manager\n1.0,ann@example.com,Bob (002)\n2.0,bob@example.com,\n")
    assert stored()["ann"]["manager_email"] == "bob@example.com"


def test_a_row_that_was_cut_off_changes_nobody(deskmate, stored, tmp_path):
    rows = ["Email,Name,Country", *(f"p{n}@example.com,Person {n},Germany" for n in range(30))]
    (tmp_path / "all.csv").write_text("\n".join(rows))
    (tmp_path / "cut.csv").write_text("\n".join([*rows[:28], "p27@example.com,Pers"]))
    assert deskmate("people", "import", "all.csv").code == 0
    done = deskmate("people", "import", "cut.csv", "--replace")
    assert "cut off" in done.err
    assert done.code != 0
    assert (len(stored()), stored()["p27"]["name"]) == (30, "Person 27")
