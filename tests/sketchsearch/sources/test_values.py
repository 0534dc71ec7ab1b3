from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sketchsearch.sources.entries import BadRow, DateOrder
from sketchsearch.sources.values import parse_date, parse_height, parse_sex

DAYS = st.dates(date(1900, 1, 1), date(2026, 12, 31))


@given(
    DAYS,
    st.sampled_from(
        [
            "%Y-%m-%d",
            "%Y/%m/%d",
            "%Y%m%d",
            "%d-%b-%Y",
            "%B %d, %Y",
            "%d %B %Y",
            "%Y-%m-%d 00:00:00",
            "%Y-%m-%dT10:30:00Z",
        ]
    ),
)
def test_a_date_with_one_reading_needs_no_order(day, spelling):
    assert parse_date(day.strftime(spelling), None) == day.isoformat()


@given(DAYS, st.sampled_from("/.-"))
def test_a_date_with_two_readings_is_never_guessed(day, mark):
    for order, spelling in [(DateOrder.DAY_FIRST, "%d/%m/%Y"), (DateOrder.MONTH_FIRST, "%m/%d/%Y")]:
        text = day.strftime(spelling).replace("/", mark)
        assert parse_date(text, order) == day.isoformat()
        if day.day <= 12 and day.day != day.month:
            with pytest.raises(BadRow, match="two ways"):
                parse_date(text, None)
        else:
            assert parse_date(text, None) == day.isoformat()


@pytest.mark.parametrize(
    "text", ["01/02/80", "29314", "1980", "31/02/1980", "1980-13-01", "soon", "01021980"]
)
def test_what_is_no_whole_date_is_refused(text):
    with pytest.raises(BadRow, match=text):
        parse_date(text, None)


@pytest.mark.parametrize(
    "text",
    ["180", "180 cm", "180.3", "1.80", "1,80 m", "71 in", "5'11\"", "5 ft 11 in", "5-11", "511"],
)
def test_heights(text):
    assert parse_height(text, in_centimetres=False) == 180


@pytest.mark.parametrize("text", ["71", "5.9", "tall"])
def test_a_height_of_unclear_unit_is_refused(text):
    with pytest.raises(BadRow, match="needs a unit"):
        parse_height(text, in_centimetres=False)


def test_sexes():
    assert [parse_sex(each) for each in ("F", "MALE", "x", "U", "")] == [
        "female",
        "male",
        "other",
        None,
        None,
    ]
    with pytest.raises(BadRow):
        parse_sex("1")
