"""Tags, owners, windows and paging, which recall and the lists must agree on."""

import pytest

TAGS = {"none": [], "a": ["a"], "ab": ["a", "b"], "abc": ["a", "b", "c"], "c": ["c"]}
EVERY = " ".join(TAGS)


@pytest.fixture
def tagged(chunks):
    items = [{"content": f"The kettle is in {name}", "document_id": name, "tags": tags} for name, tags in TAGS.items()]
    chunks.post("/memories", items=items)
    return chunks


def names(rows, field="document_id"):
    return " ".join(sorted((row[field] for row in rows), key=list(TAGS).index))


def test_five_modes_select_the_same_rows_everywhere(tagged):
    for match, expected in {
        "any": "none a ab abc",
        "all": "none ab abc",
        "any_strict": "a ab abc",
        "all_strict": "ab abc",
        "exact": "ab",
    }.items():
        wanted = {"tags": ["b", "a", "a"], "tags_match": match}
        assert names(tagged.results("kettle", **wanted)) == expected
        assert names(tagged.memories(**wanted)) == expected
        assert names(tagged.get("/documents", **wanted)["items"], "id") == expected
        assert names(tagged.post("/sources/search", query="kettle", **wanted)["results"]) == expected
        assert names(tagged.results("kettle", tags=[], tags_match=match)) == ("none" if match == "exact" else EVERY)


def test_defaults_differ_and_tags_are_literal(tagged):
    assert names(tagged.memories(tags="c")) == names(tagged.results("kettle", tags=["c"])) == "none abc c"
    assert names(tagged.get("/documents", tags="c")["items"], "id") == "abc c"
    for tag in ("A", "*", "a,b"):
        assert tagged.memories(tags=tag, tags_match="any_strict") == []


def test_tag_groups(tagged):
    a, b, c = ({"tags": [name]} for name in "abc")
    for groups, expected in [
        ([], EVERY),
        ([a, b], "ab abc"),
        ([{"or": [b, c]}], "ab abc c"),
        ([{"and": [a, {"not": c}]}], "a ab"),
        ([{"not": a}], "none c"),
        ([{"not": a | {"match": "any"}}], "c"),
        ([{"tags": []}], ""),
        ([{"tags": ["a"], "match": "exact", "and": None}], "a"),
    ]:
        assert names(tagged.results("kettle", tag_groups=groups)) == expected, groups
        assert names(tagged.post("/sources/search", query="kettle", tag_groups=groups)["results"]) == expected
    tagged.post("/memories/recall", 422, query="kettle", tags=[], tag_groups=[a])
    tagged.post("/memories/recall", 422, query="kettle", tag_groups=[{"xor": [a]}])


def test_the_largest_filters_work(tagged):
    many = [f"t{number}" for number in range(199)]
    deep = {"tags": ["x", "c"], "match": "any_strict"}
    for level in range(9):
        deep = {"and": [{"not": {"tags": ["x"]}}, deep]} if level % 2 else {"or": [{"tags": ["x"]}, deep]}
    for groups in ([deep], [{"or": [{"tags": [*many, "c"], "match": "any_strict"}, {"tags": many}]}]):
        assert names(tagged.results("kettle", tag_groups=groups)) == "abc c"
        assert names(tagged.post("/sources/search", query="kettle", tag_groups=groups)["results"]) == "abc c"
    assert names(tagged.memories(tags=[*many, "c"], tags_match="any")) == "none abc c"
    tagged.post("/memories/recall", 422, query="kettle", tag_groups=[{"tags": many}] * 3)
    tagged.post("/memories/recall", 422, query="kettle", tag_groups=[{"not": deep}])


def test_an_owner_sees_only_their_part_of_a_shared_document(chunks):
    for owner, words in (("ann", "The kettle is red."), ("bo", "The kettle is green.")):
        chunks.say(words, document_id="shared", update_mode="append", metadata={"user_id": owner}, tags=[f"t-{owner}"])
    chunks.say("The kettle is his own.", document_id="private", metadata={"user_id": "bo"})
    theirs = chunks.fact("green")
    replies = [
        chunks.post("/memories/recall", query="kettle", owner="ann", include={"chunks": {}}),
        chunks.post("/sources/search", query="kettle", owner="ann"),
        *(
            chunks.get(path, owner="ann")
            for path in ("/memories/list", "/documents/shared", "/documents/shared/chunks")
        ),
    ]
    for reply in map(str, replies):
        assert "kettle is red" in reply
        assert "green" not in reply
        assert "his own" not in reply
    assert [row["tag"] for row in chunks.get("/tags", owner="ann")["items"]] == ["t-ann"]
    [row] = chunks.get("/documents", owner="ann")["items"]
    assert (row["id"], row["tags"], row["memory_unit_count"]) == ("shared", ["t-ann"], 1)
    assert chunks.get("/documents", owner="ann", q="green")["total"] == 0
    chunks.get(f"/memories/{theirs['id']}", 404, owner="ann")
    chunks.get("/documents/private", 404, owner="ann")
    assert chunks.http.get(f"/v1/default/chunks/{theirs['chunk_id']}?owner=ann").status_code == 404
    assert chunks.recall("kettle", owner="stranger") == []


def test_the_list_is_newest_first_and_pages(chunks):
    for text, stamp in [("Undated", "unset"), ("March", "2026-03-01"), ("May", "2026-05-01"), ("April", "2026-04-01")]:
        chunks.say(text, timestamp=stamp)

    def listed(**options):
        page = chunks.get("/memories/list", **options)
        return [row["text"] for row in page["items"]], page["total"]

    assert listed() == (["May", "April", "March", "Undated"], 4)
    assert listed(limit=2, offset=1) == (["April", "March"], 4)
    assert listed(limit=0) == listed(offset=9) == ([], 4)
    assert listed(time_field="mentioned_at", start_date="2026-03-01", end_date="2026-05-01") == (["April", "March"], 2)
    assert listed(time_field="mentioned_at")[1] == 3
    assert listed(end_date="2026-06-01") == listed(type="nonsense") == ([], 0)
    assert listed(document_id="", type="", state="", consolidation_state="")[1] == 4
    for bad in ("state", "consolidation_state", "start_date", "entity_id"):
        assert bad in chunks.get("/memories/list", 400, **{bad: "x"})["detail"]
    chunks.get("/memories/list", 422, limit=-1)


def test_the_list_finds_words_and_entities(chunks):
    chunks.say("Mira pays 50% of the rent", context="Ledger")
    chunks.say("報銷單交給財務部")
    assert [len(chunks.memories(q=words)) for words in ("MIRA", "ledger", "财务", "%", "_")] == [1, 1, 1, 1, 0]
    entity = chunks.post("/memories/recall", query="Mira")["entities"]["Mira"]
    assert chunks.facts(entity_id=entity["entity_id"]) == ["Mira pays 50% of the rent"]
