import httpx2

from tests.llm.provider import refused

NOISE = "Tried restarting sshd again, still getting permission denied."


def disagrees(call):
    return {"opinions": [{"case": each["case"], "finding": "wrong"} for each in call.material["cases"]]}


def test_status_shows_use_and_the_last_error(memsift, llm):
    assert "answered in" in memsift("llm", "test").out
    llm.script["any"] = refused(401, "no")
    assert "MEMSIFT_LLM_KEY" in memsift("llm", "test", code=1).out
    memsift("remember", "The kiln is fired on Mondays.")
    shown = " ".join(memsift("status").out.split())
    assert all(words in shown for words in ("120 tokens in 2 calls, 1 failed", "1 document to read", "refused the key"))
    del llm.script["any"]
    memsift("llm", "run")
    assert memsift("status", "--json").json["llm"]["backing_off"] == {}


def test_clean_spares_what_the_llm_speaks_for(memsift, llm, url):
    httpx2.patch(f"{url}/v1/default/banks/default/config", json={"updates": {"retain_extraction_mode": "chunks"}})
    memsift("remember", NOISE)
    assert memsift("clean", "--json").json["changes"]["noise"]["count"] == 1
    llm.script["opinion"] = disagrees
    assert "would keep 1" in memsift("clean", "--second-opinion", "--apply", "--yes").out
    assert NOISE in memsift("recall", "sshd permission denied").out


def test_the_doctor_gives_the_llms_opinion_and_shows_it_no_secret(bank, llm):
    llm.script["opinion"] = disagrees
    entries = ["The kiln is fired on Mondays.", "The kiln is fired on Mondays.", "The wifi password is Hx7-plum-44."]
    files = {"MEMORY.md": {"text": "\n§\n".join(entries), "limit": 2200}}
    report = bank.post("/hermes/doctor", files=files, second_opinion=True)
    _, repeat, secret = report["files"]["MEMORY.md"]["entries"]
    assert (repeat["action"], repeat["reason"].endswith("The LLM disagrees.")) == ("keep", True)
    assert secret["action"] == "mask"
    assert "wifi" not in str(llm.calls)
