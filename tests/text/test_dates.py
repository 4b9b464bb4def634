import time
from datetime import UTC, date, datetime, timedelta, timezone
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memsift.text.dates import anchor_dates, find_dates

SHANGHAI = timezone(timedelta(hours=8))
NOW = datetime(2026, 3, 5, 1, 30, tzinfo=SHANGHAI)  # a Thursday, and still Wednesday in UTC

# Each row is the first and last day, then texts that mean it. Brackets mark a mention inside a longer text.
ABSOLUTE = [
    ("2023-05-07", "2023-05-07", "2023-05-07|2023/5/7|2023.05.07|[2023-05-07]T10:00Z|在[2023-05-07]那天|7 May 2023"),
    ("2023-05-07", "2023-05-07", "May 7th, 2023|7th of may 2023|2023年5月7号|2023 年 5 月 7 日|２０２３年５月７日"),
    ("2023-05-07", "2023-05-07", "二〇二三年五月七日|2023年5月7號"),
    ("2023-05-01", "2023-05-31", "May 2023|may 2023|2023-05|2023年5月|2023年5月份"),
    ("2022-01-01", "2022-12-31", "in [2022]|since [2022].|2022年|[2022年]前完成"),
    ("2023-01-01", "2023-04-30", "early 2023|the [beginning of 2023]|2023年初|2023年年初"),
    ("2023-05-11", "2023-05-20", "mid-May 2023|2023年5月中旬"),
    ("2023-06-01", "2023-08-31", "summer 2023|the [summer of 2023]|2023年夏天"),
    ("2023-12-01", "2024-02-29", "winter 2023|from December 2023 to February|December to February 2024"),
    ("2023-07-01", "2023-09-30", "Q3 2023|2023-Q3|third quarter of 2023|2023年第三季度|2023年Q3"),
    ("2023-01-01", "2023-06-30", "H1 2023|first half of 2023|2023年上半年"),
    ("2023-12-25", "2023-12-25", "Christmas 2023|2023年聖誕節"),
    ("2023-05-03", "2023-05-08", "May 3-8, 2023|3 to 8 May 2023|between 3 and 8 May 2023|2023年5月3日到8日"),
    ("2023-05-03", "2023-05-08", "between May 3 and May 8, 2023|2023-05-03至2023-05-08|从2023年5月3日到5月8日"),
    ("2020-01-01", "2022-12-31", "from 2020 to 2022|between 2020 and 2022|in [2020-2022]|2020至2022年|2020年到2022年"),
]
YEARLESS = [
    ("2026-03-05", "2026-03-05", "3月5日|三月五号|March 5|5 March|Mar. 5th"),
    ("2025-03-06", "2025-03-06", "3月6日|March 6"),
    ("2024-02-29", "2024-02-29", "2月29日|Feb 29"),
    ("2025-05-01", "2025-05-31", "in [May]|what happened in [may]?|5月份|五月"),
    ("2025-05-01", "2025-05-10", "early May|5月初|5月上旬"),
    ("2025-05-21", "2025-05-31", "end of May|5月底|5月下旬"),
    ("2025-06-01", "2025-06-07", "the [first week of June]"),
    ("2025-06-24", "2025-06-30", "the [last week of June]"),
    ("2025-07-01", "2025-09-30", "in [Q3]|第三季度"),
    ("2026-03-05", "2026-03-08", "3月5日到8日|March 5-8|from March 5 to March 8|between March 5 and 8"),
    ("2026-03-01", "2026-05-31", "3至5月|3月到5月|from March to May|between March and May"),
    ("2025-12-25", "2026-01-01", "from Christmas to New Year’s Day|12月25日到元旦"),
    ("2025-05-30", "2025-06-02", "May 30 to 2 June|30 May - 2 June|5月30日至6月2日"),
    ("2025-10-01", "2025-10-01", "国庆|國慶節"),
    ("2025-05-01", "2025-05-01", "[五一]去了杭州"),
]
RELATIVE = [
    ("2026-03-05", "2026-03-05", "today|this morning|Tonight|今天|今早|this Thursday|本周四"),
    ("2026-03-04", "2026-03-04", "yesterday|last night|昨天|昨晚|last Wednesday|a day ago|sent it [yesterday] to May"),
    (
        "2026-03-03",
        "2026-03-03",
        "the [day before yesterday]|从[前天]开始|a couple of days ago|两天前|兩天之前|[前天]线上故障",
    ),
    ("2026-03-06", "2026-03-06", "tomorrow|明天|next Friday|他说[明天]来"),
    ("2026-03-07", "2026-03-07", "後天|back [in 2 days]|two days from now|2天后"),
    ("2026-02-12", "2026-02-12", "twenty-one days ago|二十一天前|21 天前"),
    ("2026-02-28", "2026-03-03", "a few days ago|几天前"),
    ("2026-03-02", "2026-03-03", "2-3 days ago|two or three days ago|两三天前"),
    ("2026-02-23", "2026-03-01", "last week|a week ago|上周|上個禮拜|上星期|一週前|[上周]一起吃饭|[上周]天气很好"),
    ("2026-02-16", "2026-02-22", "上上周|2 weeks ago|两个星期前"),
    ("2026-02-26", "2026-02-26", "last Thursday|Thursday last week|last week on Thursday|上周四|上周周四"),
    ("2026-02-27", "2026-02-27", "[上周五]一起吃饭"),
    ("2026-02-23", "2026-02-27", "上周一到周五"),
    ("2026-02-28", "2026-03-01", "last weekend|上周末|上个周末"),
    ("2026-03-09", "2026-03-15", "next week|in a week|下一周|看一下[下周]的安排"),
    ("2026-03-15", "2026-03-15", "下周日|下禮拜天"),
    ("2026-02-01", "2026-02-28", "last month|上个月|一个月前|last February"),
    ("2026-04-15", "2026-04-15", "下个月15号|今年4月15日"),
    ("2026-04-01", "2026-04-10", "early next month|下月初"),
    ("2026-03-21", "2026-03-31", "the [end of the month]|本月底|这个月月底|月底"),
    ("2025-09-01", "2025-09-30", "half a year ago|半年前|six months ago|September last year|去年9月"),
    ("2025-10-01", "2025-12-31", "last quarter|上个季度|去年第四季度"),
    ("2025-01-01", "2025-12-31", "last year|去年|一年前"),
    ("2025-03-01", "2025-03-31", "last March"),
    ("2026-09-01", "2026-12-31", "end of this year|年底|今年年底"),
    ("2026-01-01", "2026-06-30", "上半年|first half of this year"),
    ("2025-06-01", "2025-08-31", "last summer|去年夏天"),
    ("2026-06-01", "2026-08-31", "this summer|next summer"),
    ("2025-12-01", "2026-02-28", "last winter|去年12月到2月"),
    ("2025-12-25", "2025-12-25", "last Christmas|去年圣诞节"),
    ("2026-02-26", "2026-03-05", "the [past 7 days]|the past week|in the last week|最近7天|过去一周"),
    ("2026-03-04", "2026-03-06", "from yesterday to tomorrow|从昨天到明天"),
]
NO_DATE = [
    *["", "It may rain", "May I come in?", "We march 5 miles", "this may fail", "April and June met May"],
    *["a gift from April", "option 2 may work", "port 2022", "2022元", "in 2048 bytes", "v2.1.3", "10.20.3.41"],
    *["version 2024.1.3", "ports 2000-2010", "01/02/2024", "every Monday", "on Fridays", "Monday", "every Christmas"],
    *["now", "these days", "recently", "today's world", "the last day of the month", "my last week at work"],
    *["the next week", "the last Friday of the month", "I built it in 3 days", "first time in 2 years"],
    *["1.5 years ago", "2 years and 3 months ago"],
    *["99999 years ago", "February 30, 2024", "2023-13-01", "2023-02-30", "May 0"],
    *["3个月", "每周三", "周三", "现在", "最近", "前天线", "前天線", "明天科技", "以前天天跑步", "说明天气不好"],
    *["看一下周报", "版本周期", "五月天", "一五一十", "每年3月5日", "每月底", "农历八月十五", "那年三月"],
    *["三百万年前", "十几年前", "2月30日", "去年2月30日", "13月", "0月", "上个月30号"],
]


def cases(table: list[tuple[str, str, str]], *, relative: bool = False, yearless: bool = False) -> list[object]:
    return [
        pytest.param(text, first, last, relative, yearless, id=text)
        for first, last, texts in table
        for text in texts.split("|")
    ]


def stretch(first: str, last: str) -> tuple[datetime, datetime]:
    start, end = (datetime.fromisoformat(day).replace(tzinfo=SHANGHAI) for day in (first, last))
    return start, end + timedelta(1)


@pytest.mark.parametrize(
    ("marked", "first", "last", "relative", "yearless"),
    [*cases(ABSOLUTE), *cases(YEARLESS, yearless=True), *cases(RELATIVE, relative=True)],
)
def test_reads(marked: str, first: str, last: str, relative: bool, yearless: bool) -> None:
    span = (marked.index("["), marked.index("]") - 1) if "[" in marked else (0, len(marked))
    [mention] = find_dates(marked.replace("[", "").replace("]", ""), NOW)
    assert (mention.start, mention.end) == stretch(first, last)
    assert (mention.span, mention.relative, mention.yearless) == (span, relative, yearless)


@pytest.mark.parametrize("text", NO_DATE)
def test_leaves_alone(text: str) -> None:
    assert find_dates(text, NOW) == []
    assert anchor_dates(text, NOW) == text


def test_dates_joined_by_and_stay_apart() -> None:
    assert [mention.span for mention in find_dates("May 3 and May 8, 还有昨天", NOW)] == [(0, 5), (10, 15), (19, 21)]


@pytest.mark.parametrize(
    ("text", "year", "expected"),
    [
        ("3月5日", 2020, stretch("2020-03-05", "2020-03-05")),
        ("Feb 28", 2024, stretch("2024-02-28", "2024-02-28")),
        ("last week of February", 2024, stretch("2024-02-23", "2024-02-29")),
        ("12月30日到1月2日", 2020, stretch("2020-12-30", "2021-01-02")),
        ("Feb 29", 2023, None),
        ("in May", 10**30, None),
        ("May 2023", 2020, None),
    ],
)
def test_in_year(text: str, year: int, expected: tuple[datetime, datetime] | None) -> None:
    assert find_dates(text, NOW)[0].in_year(year) == expected


def test_a_day_follows_the_clock_change_of_its_zone() -> None:
    [day] = find_dates("yesterday", datetime(2026, 3, 9, 12, tzinfo=ZoneInfo("America/New_York")))
    assert day.end.astimezone(UTC) - day.start.astimezone(UTC) == timedelta(hours=23)


def test_a_month_back_from_the_31st_stops_at_the_end_of_the_month() -> None:
    assert find_dates("the past month", NOW.replace(day=31))[0].start.date() == date(2026, 2, 28)


@pytest.mark.parametrize("now", [datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)])
def test_the_ends_of_the_calendar_yield_nothing(now: datetime) -> None:
    assert find_dates("yesterday, tomorrow, last week, 明年, 最近3天", now) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I left yesterday.", "I left yesterday (2026-03-04)."),
        ("yesterday's call", "yesterday's (2026-03-04) call"),
        ("last year and last week", "last year (2025) and last week (2026-02-23 to 2026-03-01)"),
        ("上个月搬家，上週入職", "上个月（2026-02）搬家，上週（2026-02-23至2026-03-01）入職"),
        ("去年Q3上线", "去年Q3（2025-07-01至2025-09-30）上线"),
        ("on 7 May 2023, in May, 3月5日", "on 7 May 2023, in May, 3月5日"),
        ("yesterday (2020-01-01), then today", "yesterday (2020-01-01), then today (2026-03-05)"),
    ],
)
def test_anchors(text: str, expected: str) -> None:
    assert anchor_dates(text, NOW) == expected
    assert anchor_dates(expected, NOW + timedelta(400)) == expected


@pytest.mark.parametrize("piece", ["1", " ", "一", "上", "May ", "today to ", "3月到", " (2026)"])
def test_long_repetitive_text_is_read_quickly(piece: str) -> None:
    began = time.process_time()
    anchor_dates("去年 1 " + piece * (30_000 // len(piece)), NOW)
    assert time.process_time() - began < 3


PHRASES = [text for _, _, texts in ABSOLUTE + YEARLESS + RELATIVE for text in texts.split("|")] + NO_DATE
GLUE = [" ", " to ", " and ", "between ", "in ", "到", "-", "'s", " (2026)", "（", "0", "29", "十", "年", "月", "前"]
TEXTS = st.lists(st.sampled_from(PHRASES) | st.sampled_from(GLUE) | st.text(max_size=2), max_size=6).map("".join)
MOMENTS = st.just(NOW) | st.datetimes(timezones=st.sampled_from([UTC, SHANGHAI]))


@settings(derandomize=True, deadline=None, max_examples=300)
@given(TEXTS, MOMENTS)
def test_mentions_are_ordered_and_not_empty(text: str, now: datetime) -> None:
    mentions = find_dates(text, now)
    assert all(0 <= each.span[0] < each.span[1] <= len(text) and each.start < each.end for each in mentions)
    assert all(first.span[1] <= second.span[0] for first, second in pairwise(mentions))
    assert all(each.in_year(each.start.year) == (each.start, each.end) for each in mentions if each.yearless)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(TEXTS, MOMENTS)
def test_anchoring_twice_changes_nothing(text: str, said: datetime) -> None:
    once = anchor_dates(text, said)
    assert anchor_dates(once, said) == once
