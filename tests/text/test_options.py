import pytest

from memsift.text.details import figures, is_fuller
from memsift.text.options import offers, ordinal_in, recommended
from memsift.text.prose import read_prose

OFFERS = [
    "1. oak\n2. ash\n3. elm",
    "**A) oak**\nhard\n\n**B) ash**\nlight\n\n**C) elm**\nrare",
    "### oak\nhard\n### ash\nlight\n### elm\nrare",
    "| wood | price |\n|-|-|\n| oak | high |\n| ash | low |\n| elm | fair |",
    "| | oak | ash | elm |\n|-|-|-|-|\n| price | high | low | fair |",
    "方案一：oak。方案二：ash。方案三：elm。",
]


@pytest.mark.parametrize("offer", OFFERS)
@pytest.mark.parametrize(
    ("reply", "wood"),
    [
        ("2", "ash"),
        ("go with b", "ash"),
        ("3rd", "elm"),
        ("the last", "elm"),
        ("中間那個", "ash"),
        ("第一个", "oak"),
        ("4. C", "elm"),
    ],
)
def test_a_reply_picks_its_option_however_they_are_laid_out(offer, reply, wood):
    found = (each.at(ordinal_in(reply)) for each in offers(read_prose(offer, by_assistant=True)))
    picked = " ".join(offer[slice(*each.span)] for each in found if each)
    assert [each for each in ("oak", "ash", "elm") if each in picked] == [wood]


@pytest.mark.parametrize(
    "reply",
    [
        "1. Oak: heavy\n2. Ash (recommended): light\n3. Elm: rare",
        "| | Oak | Ash | Elm |\n|---|---|---|---|\n| Cost | 9 | 6 | 12 |\n\nOak is strongest. I'd take ash, not elm.",
        "方案一：Oak\n方案二：Ash\n方案三：Elm\n\n我推荐方案二。",
    ],
)
def test_the_recommended_option(reply):
    prose = read_prose(reply, by_assistant=True)
    [option] = filter(None, (recommended(prose, offer) for offer in offers(prose)))
    assert reply[slice(*option.name)].strip() == "Ash"


@pytest.mark.parametrize("reply", ["sure", "a quiet one", "v2.1", "一直这样就行", "I'd say yes"])
def test_other_words_pick_nothing(reply):
    assert ordinal_in(reply) is None


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [("-7", "7", False), ("£9", "€9", False), ("1,200", "1200", True), ("node-7", "node 7", True)],
)
def test_a_sign_and_a_currency_are_part_of_a_figure(one, other, same):
    assert (figures(one) == figures(other)) == same


def test_a_wording_that_lacks_a_detail_is_never_the_fuller():
    assert is_fuller("The boiler is a Vaillant from 2019.", "The boiler is a Vaillant.")
    assert not is_fuller("The big old boiler down in the cellar is a Vaillant.", "The boiler is a Vaillant from 2019.")
