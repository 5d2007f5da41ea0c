import pytest

from upreel.analysis.origin.verdict import weigh

FIELDS = {"television size": 1, "television fields": 1, "video rate": 1}
TAPE = FIELDS | {"smeared colour": 1, "head switching": 1}
DIRTY_FILM = {"black and white": 1, "dirt": 1, "dark dirt": 1, "flicker": 1}
FILM_ON_TAPE = TAPE | DIRTY_FILM | {"video rate": 0, "pulldown": 1}


def origins(*shots, stated=None):
    return [verdict.origins for verdict in weigh(shots, [50] * len(shots), stated)]


@pytest.mark.parametrize(
    ("clues", "expected"),
    [
        ({}, ("digital",)),
        (FIELDS, ("digital",)),
        (FIELDS | {"smeared colour": 1}, ("digital",)),
        (FIELDS | {"smeared colour": 1, "halos": 1}, ("tape",)),
        ({"smeared colour": 1, "halos": 1}, ("digital",)),
        (FIELDS | {"dv codec": 1, "smeared colour": 1}, ("dv",)),
        (TAPE | {"dv codec": 1}, ("tape",)),
        (FIELDS | {"subcarrier": 1, "smeared colour": 1}, ("composite",)),
        (DIRTY_FILM, ("film",)),
        (DIRTY_FILM | {"video rate": 1}, ("digital",)),
        ({"black and white": 1, "film rate": 1, "grain": 1, "dirt": 1}, ("digital",)),
        ({"black and white": 1, "film rate": 1, "grain": 1, "flicker": 1}, ("digital",)),
        (FILM_ON_TAPE, ("film", "tape")),
        ({"blank areas": 1, "upright edges": 1}, ("screen",)),
        ({"blank areas": 1, "crisp steps": 1}, ("digital",)),
    ],
)
def test_the_clues_add_up_to_an_origin(clues, expected):
    assert origins(clues) == [expected]


def test_a_shot_with_few_clues_follows_the_file_and_one_with_plain_clues_does_not():
    assert origins(TAPE, TAPE, FIELDS)[-1] == ("tape",)
    assert origins({}, {}, {}, DIRTY_FILM) == [("digital",)] * 3 + [("film",)]
    assert origins(DIRTY_FILM, DIRTY_FILM, {"video rate": 1, "dirt": 1})[-1] == ("digital",)
    assert origins(*[FIELDS] * 20, FIELDS | {"smeared colour": 1, "side bars": 1})[-1] == ("digital",)


@pytest.mark.parametrize(
    ("stated", "expected"), [("film", ("film", "tape")), ("tape", ("tape",)), ("digital", ("digital",))]
)
def test_a_stated_origin_keeps_only_the_media_that_can_follow_it(stated, expected):
    assert origins(FILM_ON_TAPE, stated=stated) == [expected]


def test_a_screen_is_never_drawn():
    flat = {"ink and paint": 1, "blank areas": 1}
    assert [weigh([each], [50])[0].drawn for each in (flat, flat | {"upright edges": 1})] == [True, False]


def test_pulldown_alone_makes_a_film_whose_light_specks_are_not_taken_for_wear():
    disc = {"pulldown": 1, "film rate": 1, "grain": 1, "dirt": 1}
    assert weigh([disc], [50])[0][:2] == (("film",), ("digital",))
    assert (
        weigh([disc | {"dark dirt": 1}], [50])[0].worn_by
        == weigh([disc], [50], "film")[0].worn_by
        == ("film",)
    )


def test_a_film_on_a_tape_keeps_its_repairs_when_it_is_called_a_tape():
    assert [weigh([each], [50], "tape")[0].worn_by for each in (FILM_ON_TAPE, DIRTY_FILM)] == [
        ("film", "tape"),
        ("tape",),
    ]
