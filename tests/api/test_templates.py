from tests.support import Bank

TEMPLATE = {
    "version": "1",
    "bank": {
        "retain_extraction_mode": "verbose",
        "retain_default_strategy": "git",
        "retain_strategies": {"git": {"retain_mission": "Decisions.", "retain_chunk_size": 12000}},
        "entity_labels": [
            {"key": "area", "type": "multi-values", "optional": True, "tag": True, "values": [{"value": "build"}]}
        ],
    },
    "mental_models": [{"id": "stack", "name": "Stack", "source_query": "What is it built with?"}],
    "directives": [{"name": "Brief", "content": "Answer briefly.", "priority": 3}],
}


def test_a_template_makes_a_bank_and_can_be_applied_again(http, clock):
    bank = Bank(http, clock, "new")
    first, again = (bank.post("/import", **TEMPLATE) for _ in range(2))
    assert (first["mental_models_created"], first["directives_created"]) == (["stack"], ["Brief"])
    assert (again["mental_models_updated"], again["directives_updated"]) == (["stack"], ["Brief"])
    assert bank.get("/config")["overrides"] == TEMPLATE["bank"]
    assert len(bank.get("/directives")["items"]) == 1


def test_an_exported_template_sets_up_another_bank_alike(bank, http, clock):
    bank.post("/import", **TEMPLATE)
    other = Bank(http, clock, "other")
    other.post("/import", **bank.get("/export"))
    assert other.get("/export") == bank.get("/export")
    assert set(http.get("/v1/bank-template-schema").json()["properties"]) == set(TEMPLATE)


def test_a_dry_run_or_a_faulty_template_changes_nothing(http, clock):
    bank = Bank(http, clock, "new")
    assert bank.call("POST", "/import", TEMPLATE, dry_run=True)["mental_models_created"] == ["stack"]
    assert "twice" in bank.post("/import", 400, **TEMPLATE | {"directives": TEMPLATE["directives"] * 2})["detail"]
    assert "colour" in bank.post("/import", 400, **TEMPLATE | {"bank": {"colour": "red"}})["detail"]
    assert http.get("/v1/default/banks").json()["banks"] == []
