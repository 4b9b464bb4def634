"""The LLM's reading of a window, in the place of the local one."""

import json

import pytest

DOG = "My sister Wanda has a beagle. She walks him at 6 every morning."
BETTER = "My sister Wanda walks her beagle at 6 every morning."


def gives(llm, text, *cites, **more):
    llm.script["extract"] = lambda call: {"facts": [call.fact(text, *cites, **more)]}


def rewords(llm, **more):
    gives(llm, BETTER, DOG, same=["every morning"], **more)


def test_a_note_is_read_before_the_retain_returns(bank, llm):
    rewords(llm, entities=["Wanda", "Atlantis"], topic="personal")
    assert bank.say(DOG)["usage"]["total_tokens"] == 120
    assert bank.recall("when is the beagle walked?") == [BETTER]
    assert "Wanda" in bank.fact("every morning")["entities"]
    assert "Atlantis" not in bank.fact("every morning")["entities"]
    assert llm.calls[0].headers["Authorization"] == "Bearer key-for-tests"


def test_a_conversation_serves_at_once_and_is_read_when_quiet_keeping_ids(bank, llm, rest):
    rewords(llm)
    bank.chat(("user", DOG), ("assistant", "That sounds lovely."))
    before = bank.fact("every morning")
    rest(minutes=4)
    assert llm.calls == []
    assert bank.get("/stats")["pending_operations"] == 0
    assert bank.http.get("/v1/default/status").json()["llm"]["deferred"] == {"extract": 1}
    rest(minutes=2)
    after = bank.fact("every morning")
    assert (after["id"], after["text"]) == (before["id"], BETTER)


@pytest.mark.settings(llm_input_tokens=200)
@pytest.mark.slow
def test_a_conversation_that_never_rests_is_read_when_it_reaches_a_size(bank, llm, rest):
    bank.chat(("user", "I play the oboe."))
    for number in range(18):
        bank.chat(("user", f"Could you please tell me what the capital of the country in question {number} is?"))
    rest()
    [call] = llm.of("extract")
    assert 5 < len(call.material["turns"]) < 19


def test_it_adds_splits_drops_relabels_and_sets_lifetimes_as_one_change_that_can_be_undone(bank, llm, rest):
    both, junk = "I play the oboe and I keep bees.", "The meeting room is on floor 2."
    offer = "Two good tools:\n\n1. Borg to a local disk\n2. Kopia to the attic server\n\nWhich one?"
    llm.script["extract"] = lambda call: {
        "facts": [
            call.fact("I play the oboe.", "I play the oboe", same=["oboe"], label="pref"),
            call.fact("I keep bees.", "I keep bees", same=["oboe"], lasts="weeks"),
            call.fact(
                "Photo backups use Kopia to the attic server.", "photo backups", "Kopia to the attic server", "latter"
            ),
        ],
        "drop": [each["id"] for each in call.material["memories"] if "oboe" not in each["text"]],
    }
    bank.chat(
        ("user", both), ("user", junk), ("user", "what for photo backups?"), ("assistant", offer), ("user", "latter")
    )
    before = bank.facts()
    assert junk in before
    rest(minutes=6)
    assert sorted(bank.facts()) == ["I keep bees.", "I play the oboe.", "Photo backups use Kopia to the attic server."]
    assert bank.fact("oboe")["kind"] == "preference"
    assert (bank.fact("oboe")["expires_at"], bank.fact("bees")["expires_at"][:10]) == (None, "2026-07-17")
    assert len(bank.get(f"/memories/{bank.fact('Photo backups use')['id']}/why")["sources"]) == 3
    [action] = bank.get("/audit-logs", action="refine")["items"]
    assert action["metadata"]["actor"] == "llm"
    bank.post("/undo", action_id=action["id"])
    assert bank.facts() == before


def test_it_takes_back_a_replacement_that_the_local_judge_was_sure_of(bank, llm, rest):
    bank.say("My locker number is 41.", days_ago=3)
    bank.chat(("user", "I joined a second gym."), ("user", "My locker number is 17."))
    assert bank.fact("41")["status"] == "superseded"
    gives(llm, "My locker number at the second gym is 17.", "second gym", "My locker number is 17", same=["17"])
    rest(minutes=6)
    assert {"My locker number is 41.", "My locker number at the second gym is 17."} <= set(bank.facts())


def test_it_changes_part_of_a_stored_memory(bank, llm, rest):
    bank.say("I have choir on Mondays and Fridays.", days_ago=9)
    gives(llm, "I have choir on Mondays and Sundays.", "friday choir moved to sundays", replaces=["Mondays"])
    bank.chat(("user", "btw friday choir moved to sundays"))
    rest(minutes=6)
    assert bank.fact("and Fridays")["superseded_by"] == bank.fact("and Sundays")["id"]


def test_a_repeat_becomes_evidence_for_the_stored_memory(bank, llm, rest):
    bank.say("I am vegetarian.", days_ago=9)
    gives(llm, "I am a vegetarian who eats no meat.", "no meat for me, i am vegetarian", same=["I am vegetarian."])
    bank.chat(("user", "find me a recipe, no meat for me, i am vegetarian"))
    rest(minutes=6)
    memory = bank.fact("I am ")
    assert len({each["document_id"] for each in bank.get(f"/memories/{memory['id']}/why")["sources"]}) == 2


def test_it_sees_no_other_owners_memory_and_replaces_nothing_unrelated(bank, llm, rest):
    bank.say("I play the tuba.", metadata={"user_id": "bo"})
    bank.say("I live in Lyon.", days_ago=3)
    gives(llm, "I play the oboe.", same=["oboe"], replaces=["Lyon"])
    bank.chat(("user", "I play the oboe."))
    rest(minutes=6)
    assert "tuba" not in json.dumps(llm.of("extract")[-1].material)
    assert bank.fact("Lyon")["status"] == "valid"


def test_an_answer_that_names_no_draft_or_is_mostly_false_takes_nothing_away(bank, llm, rest):
    bank.chat(("user", "I play the oboe."), document_id="one")
    rest(minutes=6)
    llm.script["extract"] = lambda call: {"facts": [call.fact("I fly jets.", "bees")], "drop": [call.memory("bees")]}
    bank.chat(("user", "I keep bees."), document_id="two")
    rest(minutes=6)
    assert len(llm.of("extract")) == 2
    assert bank.facts() == ["I play the oboe.", "I keep bees."]


def test_a_rewording_of_a_note_that_loses_a_number_leaves_the_local_words(bank, llm):
    gives(llm, "The backup runs every night.", "The backup runs every night", same=["backup"])
    bank.say("The backup runs every night at 02:30 on node-07.")
    assert bank.facts() == ["The backup runs every night at 02:30 on node-07."]
    assert bank.get("/llm-requests")["items"][0]["metadata"]["refusals"] == {"loses_detail": 1}


def test_what_the_user_asked_to_have_forgotten_is_not_shown_or_brought_back(bank, llm, rest):
    bank.chat(("user", "My sister lives in Aarhus."), ("user", "I play the oboe."))
    bank.chat(("user", "Forget what I said about my sister."))
    rest(minutes=6)
    assert "Aarhus" not in json.dumps(llm.of("extract")[0].material)
    assert bank.facts() == ["I play the oboe."]


def test_plain_noise_costs_no_call(bank, llm, rest):
    bank.chat(("user", "hi"), ("assistant", "Hello! How can I help?"), ("user", "thanks, bye"), ("tool", "exit 0"))
    rest(days=1)
    assert llm.calls == []
    assert bank.http.get("/v1/default/status").json()["llm"]["deferred"] == {}


def test_chunks_mode_costs_no_call_and_verbatim_only_gains_entities(bank, llm):
    gives(llm, BETTER, DOG, entities=["beagle"])
    bank.configure(retain_strategies={"raw": {"retain_extraction_mode": "chunks"}}, retain_extraction_mode="verbatim")
    bank.say("The kiln is fired on Mondays.", strategy="raw")
    assert llm.calls == []
    bank.say(DOG)
    assert bank.fact("beagle")["text"] == DOG
    assert "beagle" in bank.fact("beagle")["entities"]


def test_the_prompt_follows_mission_mode_instructions_and_strategy(bank, llm):
    recipes = {"retain_mission": "Only recipes.", "retain_extraction_mode": "custom"}
    settings = bank.configure(
        retain_mission="Only pets.", retain_custom_instructions="Keep weights.", retain_strategies={"cook": recipes}
    )
    assert settings["warnings"] == []
    bank.say(DOG)
    bank.say("My scones take 200 g of flour.", strategy="cook")
    first, second = (call.system for call in llm.of("extract"))
    assert "Only pets." in first
    assert "Keep weights." not in first
    assert "Only recipes." in second
    assert "Keep weights." in second
    blocks = bank.post("/prompts/preview", strategy="cook")["messages"][0]["blocks"]
    assert second.startswith("".join(block["text"] for block in blocks[:-1]))


def test_a_note_is_dropped_only_for_a_mission_and_a_new_mission_brings_it_back(bank, llm):
    llm.script["extract"] = lambda call: {"facts": [], "drop": [call.memory("oboe")]}
    bank.say("I have a beagle. I play the oboe.", document_id="me")
    assert bank.facts() == ["I have a beagle.", "I play the oboe."]

    def reread(mission):
        bank.configure(retain_mission=mission)
        bank.post("/documents/me/reprocess")
        bank.settle()
        return bank.facts()

    assert reread("Only pets.") == ["I have a beagle."]
    gives(llm, "I play the oboe.")
    assert reread("Pets and music.") == ["I have a beagle.", "I play the oboe."]


def test_labels_are_checked_against_the_banks_and_never_move_a_scope(bank, llm):
    groups = [
        {"key": "animal", "values": [{"value": "dog"}, {"value": "cat"}], "tag": True},
        {"key": "project", "type": "text", "tag": True},
        {"key": "owner", "type": "map", "fields": {"name": {"type": "text"}}},
    ]
    bank.configure(entity_labels=groups)
    picks = ["animal:yak", "animal:Dog", "animal:cat", "project:beagle", "owner:name:Wanda", "colour:red"]
    gives(llm, DOG, labels=picks)
    bank.say(DOG, document_id="pets")
    bank.patch("/documents/pets", tags=["family"])
    memory = bank.get(f"/memories/{bank.fact('beagle')['id']}")
    assert [name for name in memory["entities"] if ":" in name] == ["animal:dog", "project:beagle", "owner:name:Wanda"]
    assert memory["tags"] == ["family", "animal:dog"]


def test_a_ruling_made_before_or_during_the_call_holds(bank, llm, rest):
    def answer(call):
        bank.patch(f"/memories/{bank.fact('every morning')['id']}", state="invalidated")
        return {"facts": [call.fact(BETTER, DOG)]}

    llm.script["extract"] = answer
    bank.chat(("user", DOG))
    rest(minutes=6)
    bank.post("/documents/chat/reprocess")
    bank.settle()
    rest(minutes=6)
    assert len(llm.of("extract")) == 1
    assert not any("morning" in fact for fact in bank.facts())


def test_reprocessing_keeps_refined_words_and_ids(bank, llm):
    rewords(llm)
    bank.say(DOG, document_id="pets")
    before = [(memory["id"], memory["text"]) for memory in bank.memories()]
    llm.script["extract"] = "nonsense"
    bank.post("/documents/pets/reprocess")
    bank.settle()
    assert [(memory["id"], memory["text"]) for memory in bank.memories()] == before


def test_erasing_a_sentence_takes_the_llms_rewording_too(bank, llm):
    rewords(llm)
    bank.say(DOG)
    bank.post("/erase", text="walks him at 6")
    assert bank.facts(state="all") == []


def test_erasing_takes_a_rewording_out_of_an_edited_memorys_past(bank, llm):
    rewords(llm)
    bank.say(DOG)
    named = bank.fact(BETTER)["id"]
    bank.patch(f"/memories/{named}", text="Wanda has a dog.")
    bank.post("/erase", text="walks him at 6")
    assert "every morning" not in json.dumps([bank.get(f"/memories/{named}/{view}") for view in ("history", "why")])


def test_secrets_never_reach_the_provider(bank, llm, rest):
    bank.configure(retain_mission="Our token is ghp_a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8, keep notes on it.")
    bank.post("/directives", name="Sign", content="The admin password is Zq9-plum-77x, never say it.")
    bank.say(
        "The wifi password is Hx7-plum-44. The router is in the hall.", context="api_key=sk-4f9a8b7c6d5e4f3a2b1c0d9e"
    )
    bank.post("/reflect", query="Is the router in the hall? My password is Tr0ub4dor-3x")
    sent = json.dumps([call.body for call in llm.calls])
    assert len(llm.calls) == 2
    assert not any(secret in sent for secret in ("ghp_a1B2", "Zq9-plum", "Hx7-plum", "sk-4f9a", "Tr0ub4dor"))


@pytest.mark.slow
def test_sixty_turns_of_debugging_make_few_calls_and_come_out_as_an_outcome(bank, llm, rest):
    cause = "The cause was that the home directory was group-writable, so sshd ignored the key."
    fix = "Running chmod 755 on the home directory fixed it."
    outcome = "SSH to the build host failed because the home directory was group-writable; chmod 755 fixed it."
    llm.script["extract"] = lambda call: {
        "facts": [call.fact(outcome, "SSH to the build host fails", cause, fix, "That worked", label="outcome")],
        "drop": [each["id"] for each in call.material["memories"]],
    }
    bank.chat(("user", "SSH to the build host fails with permission denied."), ("assistant", "Let me look at it."))
    for turn in range(58):
        log = f"debug1: attempt {turn}: Offering public key\n" * 40
        bank.chat(
            ("user", f"Still failing after attempt {turn}, same error. What next?"),
            (
                "assistant",
                f"Let me try option {turn}: I will rerun ssh with more logging and check the output.\n```\n{log}```",
            ),
            ("tool", log),
        )
        bank.clock.advance(seconds=90)
    bank.chat(("assistant", f"{cause} {fix}"), ("user", "That worked, thanks."))
    for _ in range(3):
        rest(minutes=10)
    assert len(llm.calls) == 1
    assert bank.facts() == [outcome]
    assert "Offering public key" not in json.dumps([call.body for call in llm.calls])


def test_a_dry_run_shows_the_llms_facts_and_stores_nothing(bank, llm):
    rewords(llm)
    reply = bank.post("/memories/dry-run-extract", content=DOG, retain_mission="Pets.")
    assert {fact["text"] for fact in reply["facts"]} == {BETTER}
    assert "Pets." in llm.calls[0].system
    assert bank.memories() == []


def test_a_dry_run_keeps_the_details_of_a_note_as_a_retain_does(bank, llm):
    note = "The backup runs every night at 02:30 on node-07."
    gives(llm, "The backup runs every night.", "The backup runs every night", same=["backup"])
    assert [fact["text"] for fact in bank.post("/memories/dry-run-extract", content=note)["facts"]] == [note]
