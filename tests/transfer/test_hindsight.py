"""Importing Hindsight's archive, and a bank by its URL."""

import shutil
from zipfile import ZipFile

import pytest

from memsift.transfer import archive

HIVES, HONEY = "Mira Voss keeps four beehives in Alderbrook.", "Mira Voss harvested 14 kg of honey."
HEATHER, JARS = "Heather honey sets into a jelly.", "Tomas Reed sells jars on Sundays."
SUMMARY = "Mira Voss is a beekeeper whose four hives gave 14 kg."
WITH_OBSERVATION = {
    "observations.json": lambda _: [
        {"text": SUMMARY, "sources": [{"document_id": "notes/apiary", "fact_index": index} for index in (0, 1)]}
    ]
}


def observations(bank):
    return [memory["text"] for memory in bank.memories(type="observation")]


def test_facts_come_with_their_ids_dates_tags_and_invalidations(memsift, bank, export):
    summary = memsift("import", export, "--json").json

    assert (summary["kept"], summary["retired"]) == (4, 1)
    assert sorted(bank.facts()) == [HEATHER, HONEY, HIVES]
    honey = bank.fact("harvested")
    assert honey["id"] == "af24dd79-670c-442a-a959-d8fec90b3931"
    assert (honey["mentioned_at"][:16], honey["occurred_start"][:10]) == ("2024-08-15T09:00", "2024-08-14")
    assert (honey["tags"], honey["context"]) == (["topic:bees", "user:mira"], "garden chat")
    assert bank.fact("Heather")["mentioned_at"] is None
    assert bank.fact("jars")["invalidation_reason"] == "The stall closed."
    assert bank.recall("who is a beekeeper?")[0] == HIVES


def test_settings_directives_and_mental_models_come_too(memsift, bank, export):
    summary = memsift("import", export, "--json").json

    assert bank.get("/config")["config"]["reflect_mission"] == "Help Mira run her apiary."
    assert summary["skipped"] == {}
    memsift("import", export)
    assert [each["content"] for each in bank.get("/directives")["items"]] == ["Give weights in kilograms."]
    [model] = bank.get("/mental-models", detail="content")["items"]
    assert (model["id"], model["source_query"], model["is_stale"]) == (
        "apiary",
        "What is the state of the apiary?",
        True,
    )


def test_edits_and_invalidations_outlive_a_reprocess(memsift, bank, export):
    memsift("import", export)
    for document in ("notes%2Fapiary", "market"):
        bank.post(f"/documents/{document}/reprocess")
    bank.settle()

    assert sorted(bank.facts()) == [HEATHER, HONEY, HIVES]


def test_a_second_import_adds_nothing(memsift, bank, export):
    memsift("import", export)
    before = bank.memories(state="all")

    assert memsift("import", export, "--json").json["kept"] == 0
    assert bank.memories(state="all") == before


def test_a_second_import_brings_back_nothing_that_was_ruled_out_here(memsift, bank, export):
    memsift("import", export)
    memsift("invalidate", bank.fact("beehives")["id"])
    memsift("erase", "--text", "Heather honey", "--yes")
    memsift("import", export)

    assert bank.facts() == [HONEY]
    assert "Heather" not in str(bank.passages("reference"))


def test_a_dry_run_counts_and_stores_nothing(memsift, banks, export):
    assert memsift("import", export, "--dry-run", "--bank", "trial", "--json").json["kept"] == 4
    banks("trial").get("", status=404)


def test_an_observation_leaves_recall_with_any_of_its_facts_and_undo_brings_it_back(memsift, bank, altered):
    memsift("import", altered(WITH_OBSERVATION))
    assert observations(bank) == [SUMMARY]

    memsift("invalidate", bank.fact("beehives")["id"])
    assert SUMMARY not in bank.recall("how many hives does Mira have?", types=["observation"])

    memsift("undo")
    assert observations(bank) == [SUMMARY]


def test_undo_leaves_an_observation_retired_while_another_of_its_facts_is_wrong(memsift, bank, altered):
    memsift("import", altered(WITH_OBSERVATION))
    first = bank.patch(f"/memories/{bank.fact('beehives')['id']}", state="invalidated")
    bank.patch(f"/memories/{bank.fact('harvested')['id']}", text="Mira Voss harvested 9 kg of honey.")
    memsift("undo", first["action_id"])

    assert HIVES in bank.facts()
    assert observations(bank) == []


def test_a_secret_is_masked_on_the_way_in(memsift, bank, altered, settings):
    def leak(document):
        document["facts"][0]["text"] = document["original_text"] = "The hive scale's password is Wax-Moth-7731."
        return document

    assert memsift("import", altered({"documents/000001.json": leak}), "--json").json["secrets"] == 1
    assert "The hive scale's password is [secret]." in bank.facts()
    assert not any(b"Wax-Moth" in path.read_bytes() for path in settings.home.rglob("*") if path.is_file())


def test_an_archive_that_was_unpacked_or_zipped_again_is_read(memsift, export, altered, tmp_path):
    shutil.unpack_archive(export, tmp_path / "unpacked")

    for name, source in {"a": tmp_path / "unpacked", "b": altered({}, folder="export/")}.items():
        assert memsift("import", source, "--bank", name, "--json").json["kept"] == 4


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"manifest.json": None}, "no manifest.json"),
        ({"manifest.json": lambda manifest: manifest | {"schema_version": 2}}, "upgrade memsift"),
        ({"documents/000002.json": None}, "lists 3 documents and holds 2"),
        ({"documents/000002.json": lambda document: document | {"facts": "none"}}, "documents/000002.json: facts"),
    ],
)
def test_a_damaged_archive_is_refused_whole(memsift, bank, altered, changes, cause):
    assert cause in " ".join(memsift("import", altered(changes), code=1).err.split())
    assert bank.get("/documents")["total"] == 0


def test_an_archive_that_is_cut_short_is_refused(memsift, export, tmp_path):
    (path := tmp_path / "cut.zip").write_bytes(export.read_bytes()[:2000])

    assert "cut short" in memsift("import", path, code=1).err


def test_an_archive_cannot_expand_past_the_limit(memsift, export, monkeypatch):
    monkeypatch.setattr(archive, "LARGEST_CONTENT", 5000)

    assert "expands to more than" in memsift("import", export, code=1).err


def test_an_entry_cannot_write_outside_the_archive(memsift, export, tmp_path):
    with ZipFile(shutil.copy(export, tmp_path), "a") as file:
        file.writestr("../escaped.json", "{}")
        file.writestr(str(tmp_path / "escaped.json"), "{}")

    assert memsift("import", file.filename, "--json").json["kept"] == 4
    assert not list(tmp_path.parent.rglob("escaped.json"))


def test_a_bank_is_read_over_hindsights_api(memsift, banks, export, url):
    memsift("import", export, "--bank", "there")
    memsift("import", url, "--from-bank", "there", "--bank", "here")

    def described(name):
        fields = ("text", "state", "mentioned_at", "occurred_start", "tags", "invalidation_reason", "document_id")
        return sorted([memory[field] for field in fields] for memory in banks(name).memories(state="all"))

    assert len(described("here")) == 4
    assert described("here") == described("there")
    assert memsift("import", url, "--from-bank", "there", "--bank", "here", "--json").json["kept"] == 0


def test_a_bank_that_the_other_server_lacks_is_an_error_that_names_those_it_has(memsift, banks, url):
    banks("orchard").create()
    assert "Banks there include: orchard" in memsift("import", url, "--from-bank", "nowhere", code=1).err
    assert "name the bank with --bank" in memsift("import", f"{url}/v1/default/banks/orchard", code=1).err


def test_a_password_in_the_other_servers_url_is_not_repeated(memsift, url):
    error = memsift("import", url.replace("//", "//odile:sesame@"), "--from-bank", "nowhere", code=1).err
    assert url in error
    assert "sesame" not in error


def test_the_next_steps_name_the_bank(memsift, export):
    assert "memsift clean --bank 'old notes'" in memsift("import", str(export), "--bank", "old notes").out
