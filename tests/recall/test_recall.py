"""Recall, by each of its signals in turn."""

import pytest

from memsift.text.normalize import count_tokens

FILLER = [
    "The greenhouse is watered at dawn.",
    "Invoices are filed by quarter.",
    "The van needs winter tyres in November.",
    "会议室的投影仪放在柜子里。",
]


@pytest.fixture
def chunks(bank):
    """A bank that stores each text as it is, so that these tests are of recall alone."""
    bank.configure(retain_extraction_mode="chunks")
    for age, text in enumerate(FILLER):
        bank.say(text, days_ago=200 + age)
    return bank


def parts(bank, query, **options):
    return {result["text"]: result["scores"]["parts"] for result in bank.results(query, trace=True, **options)}


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("My daughter can't eat peanuts.", "Does my child have any food allergies?"),
        ("My daughter can't eat peanuts.", "我女儿对什么过敏"),
        ("报销单要在月底前交给财务部", "财务部"),
        ("报销单要在月底前交给财务部", "財務部"),
        ("伺服器的備份放在臺北機房", "台北机房"),
    ],
)
def test_finds_by_meaning_language_and_script(chunks, text, query):
    chunks.say(text)
    assert chunks.recall(query)[0] == text


def test_a_word_inside_unspaced_chinese_is_a_word_match(chunks):
    chunks.say("报销单要在月底前交给财务部")
    assert chunks.results("財務部")[0]["scores"]["keyword"] > 0.5


@pytest.mark.parametrize("name", ["node-07", "node-70", "node-071", "v2.1", "v2.1.3"])
def test_an_identifier_is_matched_exactly(chunks, name):
    for other in ("node-07", "node-70", "node-071", "v2.1", "v2.1.3"):
        chunks.say(f"We saw a memory leak on {other} under load.", days_ago=len(other))
    assert chunks.recall(f"leak on {name}")[0] == f"We saw a memory leak on {name} under load."


@pytest.mark.parametrize("query", ["Who painted the Sistine Chapel?", "thanks!", "量子纠缠是什么原理"])
def test_nothing_relevant_gives_nothing(chunks, query):
    assert chunks.recall(query) == []
    chunks.configure(recall_min_relevance=0)
    assert chunks.recall(query) != []


@pytest.mark.parametrize(
    ("query", "dish"),
    [
        ("what did I cook last week", "risotto"),
        ("我上个月做了什么菜", "dumplings"),
        ("3月5日我做了什么菜", "goulash"),
        ("what did I cook yesterday", "laksa"),
    ],
)
def test_a_date_in_the_query_picks_the_day(chunks, query, dish):
    days = {"goulash": "03-05", "dumplings": "05-14", "risotto": "06-10", "laksa": "06-16"}
    for name, day in days.items():
        chunks.say(f"I cooked {name} for dinner.", timestamp=f"2026-{day}T18:00:00Z")
    assert dish in chunks.recall(query)[0]


def test_a_date_in_the_memory_counts_as_well_as_when_it_was_said(chunks):
    chunks.say("The dentist appointment is on 2026-09-02.", days_ago=3)
    chunks.say("The dentist appointment is on 2026-11-20.", days_ago=2)
    assert "2026-09-02" in chunks.recall("which appointment is in September 2026")[0]


def test_yesterday_follows_the_askers_offset_and_never_the_hosts(chunks, monkeypatch):
    def yesterday(**options):
        return chunks.post("/memories/recall", query="what did I do yesterday", trace=True, **options)["trace"]["dates"]

    monkeypatch.setenv("TZ", "Pacific/Kiritimati")
    assert yesterday()[0]["start"] == "2026-06-16T00:00:00+00:00"
    assert yesterday(query_timestamp="2026-06-18T01:00:00+13:00")[0]["start"] == "2026-06-16T11:00:00+00:00"
    chunks.configure(timezone="Asia/Shanghai")
    assert yesterday()[0]["start"] == "2026-06-15T16:00:00+00:00"


def test_an_impossible_date_is_no_date(bank):
    bank.say("这块岩石形成于三百万年前")
    assert bank.recall("什么形成于三百万年前") == ["这块岩石形成于三百万年前"]


def test_context_is_searched(chunks):
    chunks.say("We settled on the second option.", context="Halvorsen kickoff", days_ago=3)
    chunks.say("We settled on the first option.", context="Okoro kickoff", days_ago=2)
    assert "second" in chunks.recall("what was settled with Halvorsen")[0]


def test_the_named_speaker_comes_before_someone_who_names_them(chunks):
    chunks.say("Imre: I keep bees on the roof.", days_ago=3)
    chunks.say("Dalia: I keep goats, Imre.", days_ago=2)
    assert chunks.recall("What does Imre keep?")[0].startswith("Imre:")


@pytest.mark.parametrize(("minutes_later", "is_found"), [(1, True), (600, False)])
def test_an_answer_is_found_by_the_question_before_it_across_documents(chunks, minutes_later, is_found):
    chunks.say("Which instrument did you learn as a child?", timestamp=chunks.clock.ago(minutes=700))
    chunks.say("Theorbo, for six winters.", timestamp=chunks.clock.ago(minutes=700 - minutes_later))
    found = parts(chunks, "instrument learned as a child")
    assert ("neighbours" in found.get("Theorbo, for six winters.", {})) == is_found


def test_one_hop_reaches_a_memory_that_shares_an_entity(chunks):
    chunks.say("The payroll service is maintained by Quillon.", days_ago=5)
    chunks.say("Payroll questions about leave go to Quillon in Tartu.", days_ago=3)
    hop = "Payroll questions about leave go to Quillon in Tartu."
    assert parts(chunks, "who maintains the payroll service")[hop]["entities"] > 0
    chunks.configure(enable_graph_retrieval=False)
    assert "entities" not in parts(chunks, "who maintains the payroll service").get(hop, {})


def test_a_result_names_its_source_and_its_parts_sum_to_its_score(chunks):
    chunks.say("The spare key is under the fern.", document_id="house")
    best = chunks.results("where is the spare key", trace=True)[0]
    assert (best["document_id"], best["chunk_id"]) == ("house", "home_house_0")
    assert sum(best["scores"]["parts"].values()) == pytest.approx(best["scores"]["final"], rel=1e-4)


def test_a_high_budget_adds_the_reranker(chunks):
    chunks.say("The spare key is under the fern.", days_ago=2)
    chunks.say("Nobody knows where the spare key ring was bought.", days_ago=1)
    assert chunks.results("where is the spare key")[0]["scores"]["reranker"] is None
    best, second, *_ = chunks.results("where is the spare key", budget="high")
    assert "fern" in best["text"]
    assert best["scores"]["reranker"] > second["scores"]["reranker"]


def test_a_large_budget_is_filled(chunks):
    lines = [f"Crate {number} holds the glazed bowls taken from the kiln in the spring." for number in range(100, 300)]
    chunks.post("/memories", items=[{"content": line, "document_id": line[:9]} for line in lines])
    for count in (59, 61, 150, 200):
        assert len(chunks.recall("glazed bowls", max_tokens=count * count_tokens(lines[0]))) == count


def test_what_does_not_fit_the_budget_is_skipped(chunks):
    long = "The kiln is fired on Fridays, and the kiln " + "then cools slowly over the weekend, " * 8
    chunks.say(long, days_ago=2)
    chunks.say("The kiln is electric.", days_ago=1)
    assert chunks.recall("when is the kiln fired")[0] == long.strip()
    assert chunks.recall("when is the kiln fired", max_tokens=7) == ["The kiln is electric."]
    assert chunks.recall("when is the kiln fired", max_tokens=1) == [long.strip()]


def test_observations_alone_serves_facts_that_none_covers(bank):
    bank.say("My bicycle is a green tandem.")
    assert bank.recall("what bicycle do I have", types=["observation"]) == ["My bicycle is a green tandem."]


@pytest.mark.slow
def test_the_index_follows_many_writes(chunks):
    for start in range(0, 300, 100):
        lines = [
            f"Crate c-{number} holds " + " ".join(f"part{number}x{n}" for n in range(70))
            for number in range(start, start + 100)
        ]
        chunks.post(
            "/memories", items=[{"content": line[:40], "context": line, "document_id": line[6:12]} for line in lines]
        )
        assert chunks.recall(f"crate c-{start + 7}")[0].startswith(f"Crate c-{start + 7} ")
    assert chunks.recall("crate c-7")[0].startswith("Crate c-7 ")
    chunks.delete("/documents/c-7 ho")
    assert not any(text.startswith("Crate c-7 ") for text in chunks.recall("crate c-7"))


@pytest.mark.parametrize("courtesy", ["right, keep going", "cheers, perfect", "辛苦啦", "瞭解，謝囉"])
def test_courtesy_recalls_nothing(chunks, courtesy):
    for text in ("I get on well with my neighbours.", "My tent sleeps two.", "我每天早上跑步。", "我的同事叫阿良。"):
        chunks.say(text)

    assert chunks.recall(courtesy) == []


@pytest.mark.parametrize(("word", "text"), [("ben", "Ben has the ladder."), ("van", "The van in Porto is blue.")])
def test_a_lone_word_that_sounds_like_courtesy_is_still_found(chunks, word, text):
    chunks.say(text)

    assert text in chunks.recall(word)


def test_a_memory_that_was_recalled_before_is_served_as_it_is_now(chunks):
    chunks.say("The kiln is fired on Mondays.")
    [first] = chunks.results("when is the kiln fired?")
    chunks.patch(f"/memories/{first['id']}", text="The kiln is fired on Fridays.")
    assert chunks.recall("when is the kiln fired?") == ["The kiln is fired on Fridays."]
    chunks.patch(f"/documents/{first['document_id']}", tags=["studio"])
    assert [result["tags"] for result in chunks.results("when is the kiln fired?")] == [["studio"]]
