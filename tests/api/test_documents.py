import hashlib
from urllib.parse import quote
from uuid import UUID


def test_any_id_can_be_read_changed_and_deleted(chunks):
    chunks.say("The plain one.", document_id="notes")
    for name in ("a/b/c.md", "two words", "会议/記錄", "100%?#", "notes/history", "notes/chunks", "/root/"):
        chunks.say("The van is blue.", document_id=name)
        path = f"/documents/{quote(name, safe='')}"
        assert chunks.get(path)["id"] == name
        assert chunks.get(f"{path}/chunks")["items"][0]["document_id"] == name
        assert chunks.patch(path, tags=["x"]) == {"success": True}
        assert chunks.delete(path).items() >= {"document_id": name, "memory_units_deleted": 1}.items()
        chunks.delete(path, 404)
        kinds = [event["kind"] for event in chunks.get(f"{path}/history")["items"]]
        assert kinds == ["fact_deleted", "retag", "retain"]
    chunks.say("The shed is red.", document_id="raw/slash")
    assert chunks.passages("raw/slash") == ["The shed is red."]


def test_a_document_and_its_row(chunks):
    text = "The van is blue.\r\n它停在後院。"
    chunks.say(text, document_id="van", context="fleet", metadata={"by": "Ann"}, tags=["a"])
    chunks.say("The shed is red.", document_id="blue-shed")
    document = chunks.get("/documents/van")
    assert (document["original_text"], document["content_hash"]) == (text, hashlib.sha256(text.encode()).hexdigest())
    assert (document["document_metadata"], document["retain_params"]["context"]) == ({"by": "Ann"}, "fleet")
    assert document["nodes_by_fact_type"] == {"world": 1, "experience": 0, "observation": 0}
    rows = chunks.get("/documents", q="BLUE")["items"]
    assert [(row["id"], row["matched_fields"]) for row in rows] == [("blue-shed", ["id"]), ("van", ["original_text"])]
    assert rows[1]["text_length"] == len(text)
    assert "original_text" not in rows[1]
    page = chunks.get("/documents", limit=1, offset=1)
    assert (page["total"], [row["id"] for row in page["items"]]) == (2, ["van"])
    assert chunks.get("/documents", start_date=rows[0]["updated_at"])["total"] == 1


def test_items_with_no_id_share_a_document_unless_another_has_one(chunks):
    chunks.post("/memories", items=[{"content": "One"}, {"content": "Two"}])
    [name] = {memory["document_id"] for memory in chunks.memories()}
    assert chunks.get(f"/documents/{UUID(name)}")["original_text"] == "One\nTwo"
    named = [{"content": word, "document_id": "both", "tags": [word]} for word in ("Five", "Six")]
    chunks.post("/memories", items=[{"content": "Three"}, {"content": "Four"}, *named])
    assert chunks.get("/documents")["total"] == 4
    assert (chunks.get("/documents/both")["tags"], chunks.fact("Six")["tags"]) == (["Five", "Six"], ["Six"])


def test_replacing_keeps_what_did_not_change(chunks):
    def send(*texts, **more):
        chunks.post("/memories", items=[{"content": text, "document_id": "doc", **more} for text in texts])

    send("The van is blue.", "The shed is red.", timestamp="2026-01-01", tags=["old"])
    van, created = chunks.fact("van"), chunks.get("/documents/doc")["created_at"]
    send("The gate is new.", "The van is blue.", tags=["new"], metadata={"v": "2"})
    after = chunks.fact("van")
    assert (after["id"], after["mentioned_at"]) == (van["id"], van["mentioned_at"])
    assert (after["tags"], after["metadata"], after["chunk_id"]) == (["new"], {"v": "2"}, "home_doc_1")
    assert sorted(chunks.facts(state="all")) == ["The gate is new.", "The van is blue."]
    assert chunks.get("/documents/doc").items() >= {"created_at": created, "tags": ["new"]}.items()
    assert "shed" not in str(chunks.post("/sources/search", query="shed")["results"])


def test_appending_leaves_older_facts_their_own_tags(chunks):
    chunks.say("The van is blue.", document_id="log", update_mode="append", tags=["a"], metadata={"n": "1"})
    van = chunks.fact("van")
    chunks.say("The shed is red.", document_id="log", update_mode="append", tags=["b"])
    assert chunks.fact("van") == van
    document = chunks.get("/documents/log")
    assert (document["original_text"], document["tags"]) == ("The van is blue.\nThe shed is red.", ["a", "b"])
    page = chunks.get("/documents/log/chunks", offset=1)
    assert (page["total"], [chunk["chunk_index"] for chunk in page["items"]]) == (2, [1])


def test_retagging_reaches_recall(chunks):
    chunks.say("The van is blue.", document_id="van", tags=["old"])
    chunks.patch("/documents/van", tags=["new"])
    assert [len(chunks.recall("van", tags=[tag])) for tag in ("old", "new")] == [0, 1]
    chunks.patch("/documents/van", 422)
    chunks.patch("/documents/other", 404, tags=[])


def test_reprocessing_keeps_ids_and_rulings(chunks):
    chunks.post("/memories", items=[{"content": text, "document_id": "doc"} for text in ("A van.", "A shed.")])
    van = chunks.fact("van")["id"]
    chunks.patch(f"/memories/{chunks.fact('shed')['id']}", state="invalidated")
    operation = chunks.post("/documents/doc/reprocess")["operation_id"]
    chunks.settle()
    assert chunks.get(f"/operations/{operation}")["status"] == "completed"
    assert [memory["id"] for memory in chunks.memories()] == [van]
    chunks.post("/documents/other/reprocess", 404)


def test_an_unknown_chunk_is_404(http, chunks):
    chunks.say("The van is blue.", document_id="van")
    for name in ("home_van_1", "home_van_-1", "home_van", "other_van_0", f"home_van_{10**30}", "home_van_²"):
        assert http.get(f"/v1/default/chunks/{name}").status_code == 404
