import pytest

from tests.documents import SERVICE, pdf, workbook
from tests.standins.drive import ACCOUNT, COMPANY, FOLDER, SHEET, SHORTCUT, File, person

STAFF = {"type": "group", "emailAddress": "staff@example.com"}
LINK_ONLY = COMPANY | {"allowFileDiscovery": False}


def test_documents_sheets_and_uploads_are_read_in_every_subfolder(drive, deskmate, stored, configure):
    configure(drive_key=drive.key)
    pictured = b"Park behind. ![][image1]\n\n[image1]: <data:image/png;base64,iVBORw0KGgo>"
    drive.files |= {
        "sub": File("More", "top", kind=FOLDER),
        "cars": File("Cars v1.2", "sub", pictured, too_large=True),
        "days": File("Days", "sub", workbook(SERVICE), SHEET),
        "rates": File("Rates", "sub", pdf("Mileage is 45p."), "application/pdf"),
        "form": File("Survey", "sub", kind="application/vnd.google-apps.form"),
    }
    assert "Not a type that I read: More/Survey" in deskmate(*drive.connect, "--everyone").out
    cars = stored.passage("Park")
    assert (cars.text, cars.title, cars.url) == ("Park behind.", "Cars v1.2", "https://docs.google.com/d/cars")
    assert (stored.passage("24 days").document, stored.passage("Mileage").document) == ("More/Days", "More/Rates")


SHARING = [
    ([COMPANY, person("ann")], [COMPANY], True),
    ([COMPANY], [person("ann"), STAFF], False),
    ([COMPANY], [LINK_ONLY], False),
    ([COMPANY], [COMPANY | {"view": "metadata"}], False),
    ([COMPANY], [COMPANY | {"domain": "other.example"}], False),
    ([LINK_ONLY], [], False),
    ([COMPANY | {"domain": "partner.example"}, STAFF], [COMPANY | {"domain": "partner.example"}], False),
    ([STAFF], [COMPANY], True),
    ([STAFF], [person("ann"), person("bob"), STAFF], True),
    ([STAFF, person("ann")], [person("ann")], False),
]


def test_a_file_is_read_only_if_all_of_the_folders_readers_may_read_it(drive, deskmate, stored):
    for folder, file, is_read in SHARING:
        drive.files["top"].grants, drive.files["Pay"].grants = folder, file
        deskmate(*drive.connect, "--everyone")
        assert ("Pay" in stored.titles, "Pay" in stored.source.left_out) == (is_read, not is_read), (folder, file)
        assert "Leave" in stored.titles


@pytest.mark.parametrize("is_viewer", [False, True])
def test_shortcuts_and_limited_folders_leak_nothing(drive, deskmate, stored, is_viewer):
    drive.is_viewer = is_viewer
    drive.files |= {
        "limited": File("Managers", "top", kind=FOLDER, grants=[]),
        "bands": File("Bands", "limited", b"Bands are secret."),
        "private": File("Salaries", None, b"Salaries are secret.", grants=[]),
        "open": File("Bikes", None, b"Bikes go in the shed.", grants=[COMPANY]),
    }
    for target in ("private", "open", "top", "Leave", "unshared"):
        drive.files[f"to-{target}"] = File(f"To {target}", "top", kind=SHORTCUT, target=target)
    assert deskmate(*drive.connect, "--everyone").code == 0
    assert ("secret" in stored.text, "shed" in stored.text, stored.text.count("Leave is")) == (False, not is_viewer, 1)
    assert {"Managers/Bands", "Salaries", "To unshared"} <= set(stored.source.left_out)


@pytest.mark.parametrize("is_viewer", [False, True])
def test_a_folder_that_is_not_known_to_be_open_to_the_company_needs_an_audience(drive, deskmate, stored, is_viewer):
    drive.is_viewer, drive.files["top"].grants = is_viewer, [STAFF]
    done = deskmate(*drive.connect)
    assert (done.code, "  Leave\n" in done.out, drive.asked("/export")) == (2, True, [])


def test_a_folder_that_is_closed_later_is_withheld(drive, deskmate, stored):
    deskmate(*drive.connect, "--everyone")
    drive.files["top"].grants = [person("ann")]
    assert "I cannot tell who may read Handbook" in deskmate("handbook", "sync").err
    assert stored.titles == set()


def test_an_incomplete_search_or_a_revoked_key_deletes_nothing(drive, deskmate, stored):
    deskmate(*drive.connect, "--everyone")
    drive.incomplete = True
    assert "only part of a folder" in deskmate("handbook", "sync").err
    drive.key_revoked = True
    assert ("DESKMATE_DRIVE_KEY" in deskmate("handbook", "sync").err, len(stored.titles)) == (True, 4)


def test_an_unshared_folder_names_the_account_to_share_it_with(drive, deskmate):
    assert f"Share it with {ACCOUNT}" in deskmate(*drive.connect[:3], "another").err
