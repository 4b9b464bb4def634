def test_the_command_line_fails_with_a_stale_memory_and_mends_it_when_asked(memsift):
    first, second = "The staging DB port is 5433.", "To reach staging Postgres, connect on port 5433."
    old, new = "5433", "6432"
    memsift("config", "retain_extraction_mode=chunks")
    one = memsift("remember", first, "--json").json["memories"][0]["id"]
    memsift("remember", second)
    assert f"Left with the old value: {second}" in memsift("correct", one, first.replace(old, new), code=1).out
    memsift("undo")
    assert "Verification passed" in memsift("correct", one, first.replace(old, new), "--mend").out
    assert old not in " ".join(each["text"] for each in memsift("recall", "staging port", "--json").json["results"])
