"""Routes that only old clients use, routes that memsift lacks, and settings that do nothing."""

import pytest

TRAITS = {"skepticism": 5, "literalism": 1, "empathy": 2}


def test_the_profile_of_old_clients_is_the_banks_own(bank):
    assert bank.call("PUT", "/profile", {"disposition": TRAITS})["disposition"] == TRAITS
    for paragraph in ("Keep house.", "Mind the bees.", "Keep house."):
        bank.post("/background", content=paragraph)
    assert bank.get("/profile") == bank.get("")
    assert bank.get("/profile")["mission"] == "Keep house.\n\nMind the bees."
    assert bank.get("/config")["overrides"]["disposition_skepticism"] == 5
    bank.call("PUT", "/profile", {"disposition": {"empathy": 6}}, 422)


@pytest.mark.parametrize(
    ("method", "path", "status", "words"),
    [
        ("POST", "/aliases", 501, "no bank aliases"),
        ("DELETE", "/knowledge-base/nodes/1", 501, "no knowledge pages"),
        ("GET", "/attachments/1", 501, "no image or file attachments"),
        ("GET", "/document-transfer", 410, "/transfer/export"),
    ],
)
def test_an_absent_route_says_what_to_use(bank, method, path, status, words):
    assert words in bank.call(method, path, status=status)["detail"]


def test_an_image_in_a_retain_is_refused_as_absent(bank):
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": ""}}
    assert "attachments" in bank.post("/memories", 501, items=[{"content": [image]}])["detail"]


def test_every_reply_that_takes_settings_names_those_with_no_effect(bank):
    assert bank.call("PUT", "", {"retain_chunk_size": 500})["warnings"] == []
    assert bank.call("PUT", "", {"retain_max_attachments_per_chunk": 2})["warnings"] == [
        "retain_max_attachments_per_chunk is stored, but has no effect in memsift"
    ]
    bank.delete("/config")
    assert bank.patch("", mission="Keep house")["warnings"] == ["reflect_mission has no effect until an LLM is set"]
    bank.delete("/config")
    warnings = bank.configure(
        retain_extraction_mode="verbose",
        entity_labels={"topic": ["infra"], "mood": ["glad"]},
        retain_strategies={"quick": {"retain_chunk_size": 200, "store_document_text": False}},
        retain_default_strategy="slow",
    )["warnings"]
    named = ("'verbose'", "not mood", "'quick', store_document_text", "retain_default_strategy")
    assert [words in warning for words, warning in zip(named, warnings, strict=True)] == [True] * 4


def test_mental_models_have_their_own_tags_and_are_emptied_with_the_bank(chunks):
    chunks.say("Mira keeps bees in Porto.", tags=["home", "bees"])
    chunks.post("/mental-models", id="bees", name="Bees", source_query="Who keeps bees?", tags=["home"])
    chunks.settle()
    assert chunks.get("/tags", source="mental_models")["items"] == [{"tag": "home", "count": 1}]
    assert "Porto" in chunks.get("/mental-models/bees")["content"]
    chunks.delete("/memories")
    assert "Porto" not in str([chunks.get("/mental-models/bees"), chunks.get("/mental-models/bees/history")])
