from datetime import date, time

import openpyxl
import pytest

from deskmate.settings import load_settings
from deskmate.store.database import open_database
from deskmate_tools.errors import ToolError
from deskmate_tools.travel.importing import read_fares, read_hotels
from deskmate_tools.travel.money import read_money
from deskmate_tools.travel.travellers import Traveller, Travellers
from tests.documents import saved, workbook

CLEAN = (
    "from,to,price,currency,trip,departs,arrives,valid from\nLondon,Lisbon,1142.50,EUR,return,22:20,01:05,2031-03-25\n"
)


@pytest.fixture
def fares(tmp_path):
    def read(content, name="fares.csv", **options):
        (tmp_path / name).write_bytes(content.encode("cp1252") if isinstance(content, str) else content)
        imported = read_fares(tmp_path / name, **options)
        return imported.bad_rows or [row.model_dump(exclude={"imported_at"}) for row in imported.items]

    return read


@pytest.mark.parametrize(
    ("text", "money"),
    [
        ("£1,200.5", "£1,200.50"),
        ("1.200,50 €", "€1,200.50"),
        ("cad 640", "CAD 640"),
        ("1'200.- CHF", "CHF 1,200"),
        ("1 200 eur", "€1,200"),
        ("1,20,000 INR", "INR 120,000"),
    ],
)
def test_money_is_read_as_typed(text, money):
    assert str(read_money(text)) == money


@pytest.mark.parametrize("text", ["$400", "400", "€1.200", "£4 EUR", "-5 EUR", "lots", "1,2,3 EUR"])
def test_doubtful_money_is_refused(text):
    with pytest.raises(ToolError):
        read_money(text)


def test_a_clean_table_gives_the_right_fare(fares):
    [row] = fares(CLEAN)
    assert (row["valid_from"], row["destination_airports"], row["fare"]["days_later"]) == (
        date(2031, 3, 25),
        ["LIS"],
        1,
    )
    assert row["fare"]["price"] == {"amount": "1142.50", "currency": "EUR"}


@pytest.mark.parametrize(
    "text",
    [
        "Fares 2031;;\n\nORIGIN;Destination;Price (€);Type;Departure;Arrival;Valid_From\n;;\n london ;LISBOA;1.142,50;Round trip;10:20 PM;1:05 am;25.03.2031",
        'To,From,Fare,Return?,Departs,Arrives,Start,Notes\nLisbon,"London, UK","€1,142.50",yes,22:20:00,01:05+1,"March 25, 2031",hi',
    ],
)
def test_a_table_as_people_save_it_gives_the_same(fares, text):
    assert fares(text) == fares(CLEAN)


def test_a_workbook_gives_the_same(fares):
    header, row = (
        CLEAN.splitlines()[0].split(","),
        ["London", "Lisbon", "1142.50", "EUR", "return", time(22, 20), time(1, 5), date(2031, 3, 25)],
    )
    assert fares(workbook([["Fares"], [], header, row]), "fares.xlsx") == fares(CLEAN)


def test_every_sheet_with_a_header_is_read_and_named(deskmate, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    for name, city in (("South", "Lisbon"), ("North", "Oslo")):
        sheet = book.create_sheet(name)
        for row in (["from", "to", "price", "trip", "stops"], ["London", city, "£90", "return", "None"]):
            sheet.append(row)
    (tmp_path / "fares.xlsx").write_bytes(saved(book))
    assert deskmate("fares", "import", "fares.xlsx").err == "Sheets that I read: South, North\n"
    assert [fare["stops"] for fare in deskmate("fares", "list", "--json").json] == [0, 0]


def test_two_columns_of_prices_are_refused(fares):
    with pytest.raises(ToolError, match='"price" and "cost" in row 1 mean the same'):
        fares("from,to,price,cost,trip\nLondon,Oslo,£90,£70,return")


def test_a_date_that_could_go_either_way_needs_a_flag(fares):
    text = CLEAN.replace("2031-03-25", "03/04/2031")
    assert "--day-first" in fares(text)["Row 2"]
    assert [fares(text, day_first=flag)[0]["valid_from"].month for flag in (True, False)] == [4, 3]


def test_bad_rows_leave_the_old_fares_in_place(deskmate, tmp_path):
    (tmp_path / "good.csv").write_text(CLEAN.replace("2031-03-25", ""))
    (tmp_path / "bad.csv").write_text(
        "from,to,price,trip\nLondon,Lisbon,£9,return\n\nLondon,Portland,£1,return\nLondon,Oslo,£1,maybe"
    )
    assert deskmate("fares", "import", "good.csv").code == 0
    done = deskmate("fares", "import", "bad.csv")
    assert (done.code, [line[:6] for line in done.err.splitlines()[:2]]) == (1, ["Row 4:", "Row 5:"])
    answer = deskmate("ask", "Flights from London to Lisbon", "--json").json["answer"]
    for expected in (
        "€1,142.50 return",
        "01:05 the next day",
        "the company's fare table, as of",
        "not live prices",
    ):
        assert expected in answer
    assert "1 fare" in deskmate("fares", "import", "bad.csv", "--skip-bad").out


def test_travellers_are_imported_and_bad_rows_named_without_their_budget(deskmate, tmp_path):
    text = "Slack ID;Full name;City;Country;Budget;Units\nUANN;Zoë;Manchester;UK;450 £;F\nUBOB;Bob;Paris;;7777;\nbob;Bob;;;;\n"
    (tmp_path / "people.csv").write_text(text, encoding="cp1252")
    done = deskmate("travellers", "import", "people.csv")
    assert (done.code, done.out.splitlines()[0]) == (1, "Imported 1 traveller; 2 bad rows left out.")
    assert "Row 3: budget: name the currency" in done.err
    assert "Row 4: the Slack ID" in done.err
    assert "7777" not in done.err


def test_the_terminal_profile_can_be_edited_without_ending_the_sample(deskmate):
    deskmate("profile", "--home-city", "Berlin", "--units", "imperial", "--budget", "200 EUR")
    assert deskmate("profile", "--interests", "jazz", "--json").json["home_city"] == "Berlin, Germany"
    assert deskmate("profile", "--budget", "200").code == 2
    answer = deskmate("ask", "Plan my trip to Lisbon", "--json").json["answer"]
    for expected in ("€217.50 (£174)", "52°F to 66°F", "over your budget"):
        assert expected in answer


HOTELS = "city,hotel,rate,currency,valid from\nMünchen,Hôtel Nord,1110.50,EUR,2031-03-25\n"


def test_hotels_as_people_save_them_give_the_same(tmp_path):
    def read(text):
        (tmp_path / "hotels.csv").write_text(text, encoding="cp1252")
        imported = read_hotels(tmp_path / "hotels.csv")
        return imported.bad_rows or imported.items

    [rate] = read(HOTELS)
    assert (rate.city, str(rate.nightly), rate.valid_from) == ("Munich, Germany", "€1,110.50", date(2031, 3, 25))
    typed = "Rates 2031;;;;\n\nHotel name;Country;TOWN;Per night (€);Start\nHôtel Nord;DE;munich;1.110,50;25.03.2031"
    assert read(typed) == [rate]
    assert "Is it Barcelona" in read(HOTELS.replace("München", "Barcelna"))["Row 2"]


def test_a_traveller_imported_by_email_is_matched_and_listed(deskmate, tmp_path):
    (tmp_path / "people.csv").write_text(
        "ID,Work email,Name,City,Budget\n17,Ann@Example.com,Ann,Berlin,7777 EUR\n18,bob@example.com,Bob,Oslo,"
    )
    assert deskmate("travellers", "import", "people.csv").code == 0
    with open_database(load_settings()) as engine:
        Travellers(engine).save({"UANN": Traveller(name="A", interests="jazz")})
        ann = Travellers(engine).find("UANN", "ann@example.com")
    assert (ann.home_city, ann.country, ann.interests) == ("Berlin, Germany", "DE", "jazz")
    listed = deskmate("travellers", "list", "--json")
    assert ({one["id"] for one in listed.json}, "7777" in listed.out) == ({"UANN", "bob@example.com"}, False)


def test_the_fare_list_shows_trains_and_ferries(deskmate, tmp_path):
    (tmp_path / "a.csv").write_text(
        "from,to,price,trip,mode\nLondon,Paris,£90,return,Rail\nHelsinki,Tallinn,£30,single,boat"
    )
    assert deskmate("fares", "import", "a.csv").code == 0
    assert [fare["mode"] for fare in deskmate("fares", "list", "--json").json] == ["train", "ferry"]
    assert deskmate("fares", "list").out.startswith("London → Paris · £90 return · Train")


def test_the_other_end_and_the_currency_settle_which_manchester_is_meant(deskmate, tmp_path):
    (tmp_path / "fares.csv").write_text("Start at,To,Price,Trip,Mode\nLondon,Manchester,£90,return,train\n")
    (tmp_path / "hotels.csv").write_text("City,Hotel,Each night\nManchester,The Loom,£80\n")
    assert deskmate("fares", "import", "fares.csv", "--column", "origin=Start at").code == 0
    assert (
        "Manchester, United Kingdom" in deskmate("hotels", "import", "hotels.csv", "--column", "nightly=Each night").out
    )


def test_a_namesake_that_nothing_settles_is_still_a_question(tmp_path):
    (tmp_path / "fares.csv").write_text("From,To,Price,Trip\nLondon,Portland,£590,return\n")
    assert "Which Portland" in read_fares(tmp_path / "fares.csv").bad_rows["Row 2"]
