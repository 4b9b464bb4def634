import json
from collections import Counter
from itertools import combinations
from random import Random

import pytest

from memsift.domain.memory import entity_id
from memsift.domain.selection import ALL, Paging
from memsift.recall.entities import mentions_in


@pytest.fixture
def people(chunks):
    chunks.configure(entities_allow_free_form=False)
    note(chunks, "one", "Mira", "Porto", days_ago=9, tags=["user:a"])
    note(chunks, "two", "MIRA", "Porto", "Tomás", days_ago=5, tags=["user:b"], metadata={"user_id": "b"})
    note(chunks, "three", "Mira", "臺北", days_ago=1, tags=["user:a"], metadata={"user_id": "a"})
    return chunks


def note(bank, name, *entities, **item):
    bank.say(f"note {name}", document_id=name, entities=[{"text": entity} for entity in entities], **item)


def counts(bank, **parameters):
    return {row["canonical_name"]: row["mention_count"] for row in bank.get("/entities", **parameters)["items"]}


def pairs(bank, **parameters):
    graph = bank.get("/entities/graph", **parameters)
    names = {node["data"]["id"]: node["data"]["label"] for node in graph["nodes"]}
    edges = [edge["data"] for edge in graph["edges"]]
    return {tuple(sorted([names[edge["source"]], names[edge["target"]]])): edge["weight"] for edge in edges}


def test_entities_are_ranked_paged_and_searched(people):
    assert list(counts(people).items()) == [("Mira", 3), ("Porto", 2), ("臺北", 1), ("Tomás", 1)]
    assert counts(people, limit=1, offset=1) == {"Porto": 2}
    assert people.get("/entities", limit=0)["total"] == 4
    assert counts(people, q="ORT") == {"Porto": 2}
    assert counts(people, q="台") == {"臺北": 1}


def test_one_entity_has_the_id_that_recall_and_the_memory_list_use(people):
    recalled = people.post("/memories/recall", query="note one")["entities"]["Porto"]["entity_id"]
    porto = people.get(f"/entities/{recalled}")
    assert (porto["first_seen"][:10], porto["last_seen"][:10]) == ("2026-06-08", "2026-06-12")
    assert people.facts(entity_id=porto["id"]) == ["note one", "note two"]
    people.get(f"/entities/{entity_id('nobody')}", 404)
    people.get("/entities/porto", 400)


def test_a_filter_covers_counts_and_links(people):
    groups = json.dumps([{"not": {"tags": ["usr:b"], "resolve": "fuzzy"}}])
    for wanted in ({"tags": "user:a"}, {"tag_groups": groups}):
        assert counts(people, **wanted) == {"Mira": 2, "Porto": 1, "臺北": 1}
        assert pairs(people, **wanted) == {("Mira", "Porto"): 1, ("Mira", "臺北"): 1}
        people.get(f"/entities/{entity_id('Tomás')}", 404, **wanted)
    assert counts(people, owner="a") == {"Mira": 1, "臺北": 1}
    people.get("/entities", 400, tag_groups="[")
    people.get("/entities", 400, tag_groups=groups, tags="user:a")


def test_the_strongest_links_come_first(people):
    assert pairs(people, limit=1) == pairs(people, min_count=2) == {("Mira", "Porto"): 2}


def test_the_neighbourhood_of_an_entity(people, services):
    mentions, porto = mentions_in(services, "home"), entity_id("Porto")
    graph = mentions.around(porto, most=1)
    assert [entity.name for entity in graph.entities] == ["Porto", "Mira"]
    assert [link.weight for link in graph.links] == [2]
    assert len(mentions.around(porto).links) == 3
    assert mentions.memories(porto, Paging(1)).items == [max(mentions.memories(porto, ALL).items)]


def test_entities_follow_every_change(chunks):
    random, held = Random(7), {}
    chunks.configure(entities_allow_free_form=False)
    assert counts(chunks) == pairs(chunks) == {}
    for step in range(30):
        name = random.choice(list(held) or ["none"])
        action = random.choice(["add", "add", "edit", "invalidate", "delete"]) if held else "add"
        names = random.sample("ABCDEF", random.randint(0, 4))
        if action == "add":
            note(chunks, f"n{step}x", *names)
            held[f"n{step}x"] = names
        elif action == "edit":
            chunks.patch(f"/memories/{chunks.fact(name)['id']}", entities=names)
            held[name] = names
        else:
            del held[name]
            if action == "invalidate":
                chunks.patch(f"/memories/{chunks.fact(name)['id']}", state="invalidated")
            else:
                chunks.delete(f"/documents/{name}")
        assert counts(chunks) == Counter(entity for names in held.values() for entity in names)
        assert pairs(chunks) == Counter(pair for names in held.values() for pair in combinations(sorted(names), 2))


def test_an_entity_leaves_when_its_memory_expires(bank, clock):
    bank.say("Mira keeps bees in Porto.")
    bank.patch(f"/memories/{bank.fact('bees')['id']}", stage="process")
    assert "Porto" in counts(bank)
    clock.advance(days=8)
    assert counts(bank) == {}


def test_an_erased_name_is_gone(people):
    assert "Tomás" in counts(people)
    people.post("/erase", text="Tomás")
    assert "Tomás" not in json.dumps([people.get("/entities"), people.get("/graph")], ensure_ascii=False)


def test_the_graph_of_memories(people):
    graph = people.get("/graph")
    texts = {node["data"]["id"]: node["data"]["text"] for node in graph["nodes"]}
    edges = [edge["data"] for edge in graph["edges"]]
    assert [(texts[edge["source"]], texts[edge["target"]], edge["entityName"]) for edge in edges] == [
        ("note two", "note one", "Porto"),
        ("note three", "note two", "Mira"),
        ("note two", "note one", "Mira"),
    ]
    assert len({edge["id"] for edge in edges}) == 3
    for wanted in ({"tags": "user:b"}, {"q": "TWO"}, {"document_id": "two"}, {"chunk_id": "home_two_0"}):
        assert [row["text"] for row in people.get("/graph", **wanted)["table_rows"]] == ["note two"]
    assert people.get("/graph", limit=1)["total_units"] == 3
