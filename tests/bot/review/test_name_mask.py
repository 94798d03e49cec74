import pytest

from deskmate.store.name_mask import MASK, NameMask

HANDBOOK = ["We close on Christmas Day. Each day counts. There is a grace period. Write to ann@example.com."]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Ann Archer", "<ANN ARCHER>, <archer, ann> and <ann.archer>@example.com plan annual leave"),
        ("Ann Archer", "it's <ann>, or @<UANN>"),
        ("José Müller", "Hallo <JOSE>! Herr <Muller> ist <josé müller>"),
        ("Ann Archer", "<Ann>さんの休暇"),
        ("山田 太郎", "<山田太郎>です。<山田>さんと<太郎>くんは富士山へ"),
        ("山田太郎", "<山田>様、<山田> <太郎>の休暇"),
        ("林 花子", "<林>さんは森林へ"),
        ("김민수", "<민수>님, <김민수>입니다"),
        ("Will Day", "Hi <Will>! Will I get a day off? You will get Christmas Day. <Will Day> asked."),
        ("Grace May", "Thanks, <Grace>. May I take leave in May? You may, from 3 May, with grace."),
        ("Ann Archer", "I have 2 <Ann> here, the <Archer> from sales"),
        ("", "Nothing changes."),
    ],
)
def test_only_the_name_is_masked(name, text):
    parts = text.replace(">", "<").split("<")
    expected = "".join(MASK if number % 2 else part for number, part in enumerate(parts))
    assert NameMask(name, "UANN", HANDBOOK)("".join(parts)) == expected
