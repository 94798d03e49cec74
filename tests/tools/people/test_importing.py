from datetime import date, datetime
from decimal import Decimal

import pytest
from openpyxl import Workbook

from deskmate_tools.cells import read_amount
from deskmate_tools.errors import ToolError
from deskmate_tools.people.employee import Employee
from deskmate_tools.people.importing import Conventions, read_directory

TODAY = date(2030, 6, 3)
CLEAN = """\
Name,Work email,Country,Start date,Contract,Working pattern,Manager,Annual leave balance (days),Balance date
Ann Archer,ann@example.com,Germany,2026-03-25,Permanent,Mon-Thu,Bob Baker,12.5,2030-05-31
Bob Baker,bob@example.com,UK,1998-04-03,Permanent,Mon-Fri,,-2,2030-05-31
"""


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", **conventions):
        (tmp_path / "people.csv").write_text(text, encoding=encoding)
        return read_directory(tmp_path / "people.csv", Conventions(TODAY, **conventions))

    return read


def balances(employee):
    return [(one.name, one.amount, one.unit, one.as_of) for one in employee.balances]


def test_a_clean_file(read):
    ann, bob = read(CLEAN).items
    assert ann.facts(TODAY) == [
        "Country: Germany",
        "Start date: 25 March 2026 (completed service: 4 years, 2 months)",
        "Contract: Permanent",
        "Working pattern: Mon-Thu",
        "Manager: Bob Baker",
    ]
    assert (ann.work_days, ann.manager_email, bob.manager_email) == ([0, 1, 2, 3], "bob@example.com", None)
    assert [str(one.balances[0]) for one in (ann, bob)] == [
        "Annual leave: 12.5 days left as of 31 May 2030",
        "Annual leave: -2 days left as of 31 May 2030",
    ]


def test_an_export_as_a_german_spreadsheet_saves_it_reads_the_same(read):
    saved = """\
Staff report;;;;;;;;;;

FIRST NAME;LAST NAME;Email (home);Email (work);Country;Hire date;Employment type;Schedule;Reports to;annual_leave_remaining;As of
Ann;Archer;a@home.example; Ann@Example.com ;Deutschland;25.03.2026;Permanent;Mon-Thu;Baker, Bob;12,5;31.05.2030
;;;;;;;;;;
Bob;Baker;;Bob <bob@example.com>;GBR;35888;Permanent;Mon-Fri;n/a;(2);31.05.2030
"""
    imported = read(saved, "utf-16")
    assert (imported.items, imported.ignored_columns) == (read(CLEAN).items, ["Email (home)"])
    assert read(CLEAN.replace("1998-04-03", "3 Apr 68")).items[1].start_date == date(1968, 4, 3)


def test_a_workbook_joins_its_sheet_of_people_and_its_sheet_of_balances(tmp_path):
    book = Workbook()
    book.active.append(["Employee #", "Email", "Hire Date", "Supervisor ID", "FTE", "Salary"])
    book.active.append([1, "ann@example.com", datetime(2026, 3, 4), 2, 0.8, 50_000])  # noqa: DTZ001
    book.active.append([2, "bob@example.com", None, None, 1, 60_000])
    leave = book.create_sheet("Leave")
    for row in (
        ["Email", "Time off type", "Opening balance", "Current balance", "Unit"],
        ["ann@example.com", "Vacation", 200, 96.333, "Hours"],
        ["ann@example.com", "Sick", None, "Unlimited", None],
    ):
        leave.append(row)
    book.save(tmp_path / "people.xlsx")
    imported = read_directory(tmp_path / "people.xlsx", Conventions(TODAY))
    ann = imported.items[0]
    assert (ann.start_date, ann.manager_email, ann.workload) == (
        date(2026, 3, 4),
        "bob@example.com",
        "0.8 (FTE)",
    )
    assert balances(ann) == [("Vacation", Decimal("96.333"), "hours", TODAY), ("Sick", None, "days", TODAY)]
    assert imported.ignored_columns == ["Salary", "Opening balance"]


def test_bad_rows_are_named_and_good_ones_kept(read):
    imported = read(
        "Email,Country,Start date,PTO balance,Status\n"
        "ann@example.com,France,2020-01-31,3,Active\n"
        "mary ann@example.com,France,,,\n"
        "bob@example.com,Atlantis,,,\n"
        "cy@example.com,,03/04/2020,,\n"
        "di@example.com,,,lots,\n"
        "ed@example.com,Spain,,,\n"
        "ED@example.com,Italy,,,\n"
        "flo@example.com,Spain,,12,5,Active\n"
        "gus@example.com,Spain,,,Terminated\n"
    )
    assert ([one.email for one in imported.items], imported.leavers) == (["ann@example.com"], {"gus@example.com"})
    causes = [
        "one work address",
        "Atlantis",
        "--day-first",
        '"lots"',
        "different country",
        "different country",
        "quotes",
    ]
    assert all(cause in imported.bad_rows[f"Row {n}"] for n, cause in enumerate(causes, 3))


def test_options_settle_what_the_file_leaves_unsaid(read):
    text = "Email,Start date,PTO balance,Sick days left\nann@example.com,03/04/2020,40,5\n"
    [ann] = read(text, day_first=False, unit="hours", as_of=date(2030, 5, 1)).items
    assert ann.start_date == date(2020, 3, 4)
    assert balances(ann) == [("PTO", 40, "hours", date(2030, 5, 1)), ("Sick", 5, "days", date(2030, 5, 1))]


def test_a_name_that_two_people_have_links_no_manager(read):
    text = "Email,Name,Manager\na@example.com,Al Ng,Jo Li\nb@example.com,Jo Li,\nc@example.com,Jo Li,\n"
    expected = Employee(email="a@example.com", name="Al Ng", manager_name="Jo Li")
    assert read(text).items[0].model_dump() == expected.model_dump()


@pytest.mark.parametrize(
    ("text", "cause"), [("Name,Country\nAnn,UK\n", "work email"), ("Email,E-mail\na@b.co,c@d.co\n", "mean the same")]
)
def test_a_file_that_cannot_be_matched_to_people_is_refused(read, text, cause):
    with pytest.raises(ToolError, match=cause):
        read(text)


@pytest.mark.parametrize(
    ("text", "amount"), [("12½", "12.5"), ("−1,25 d", "-1.25"), ("7.333", "7.333"), ("3-", "-3"), ("1.25E+01", "12.5")]
)
def test_amounts(text, amount):
    assert read_amount(text) == Decimal(amount)


def test_number_title_department_and_cost_centre_are_kept(tmp_path):
    file = tmp_path / "staff.csv"
    file.write_text("Email,Employee #,Job Title,Department,Cost Center\nann@example.com,007,Buyer,Finance,CC-12\n")
    [ann] = read_directory(file, Conventions(date(2030, 1, 7))).items
    assert (ann.employee_number, ann.job_title, ann.department, ann.cost_centre) == ("007", "Buyer", "Finance", "CC-12")
