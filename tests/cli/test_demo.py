import httpx2


def test_the_demo_shows_each_scene_working_and_leaves_no_bank(memsift, url):
    out = " ".join(memsift("demo").out.split())

    assert "13 messages, 3 memories" in out
    assert "copies go: Backblaze B2" in out
    assert "kept as history: I prefer Go" in out
    assert "Verification passed." in out
    assert "the admin password is [secret]" in out
    assert httpx2.get(f"{url}/v1/default/banks", trust_env=False).json()["banks"] == []
