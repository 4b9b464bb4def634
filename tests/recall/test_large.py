"""A bank that is searched by PostgreSQL's indexes, beside the same bank searched in memory."""

import random
from datetime import timedelta

import pytest
from fastapi.testclient import TestClient

from memsift.jobs.search_tables import SearchTableKeeper
from memsift.recall import large
from memsift.retain import compare
from memsift.server.api.app import create_app
from memsift.services import Services
from memsift.settings import Settings
from tests.curate.conftest import START
from tests.postgres import run
from tests.support import Bank, Clock

PEOPLE = ("Ines", "Tomas", "Keiko", "Farid", "Olga")
DEEDS = ("repaired", "sold", "painted", "lost", "borrowed", "cleaned")
THINGS = ("bicycle", "violin", "kayak", "telescope", "tractor", "piano", "camera", "tent")
QUESTIONS = (
    "Who painted the kayak?",
    "What did Keiko borrow?",
    "violin",
    "What was sold on 3 June 2026?",
    "谁修了钢琴？",
)
FILTERS = [
    {},
    {"tags": ["team:1"], "tags_match": "any"},
    {"tags": ["team:1", "rare"], "tags_match": "all_strict"},
    {"tags": ["team:2"], "tags_match": "exact"},
    {"tags": ["nobody"], "tags_match": "any_strict"},
    {"tag_groups": [{"not": {"tags": ["team:0", "team:1"], "match": "any_strict"}}]},
    {"tag_groups": [{"tags": ["rarre"], "match": "any_strict", "resolve": "fuzzy"}]},
    {"as_of": "2026-06-01T00:00:00Z"},
    {"types": ["experience"]},
]


class Pair:
    """One bank, through a server that takes it for large and one that does not."""

    def __init__(self, clients, name):
        self.searched, self.exact = (Bank(http, http.app.state.services.clock, name) for http in clients)
        services = clients[0].app.state.services
        self.catch_up = SearchTableKeeper(services.store, services.models, services.settings.large_bank)
        self._services = services

    def has_table(self):
        with self._services.store.read() as tx:
            return bool(tx.search_tables.usable(tx.banks.named(self.searched.name), 1))


@pytest.fixture(scope="module")
def database(postgres):
    return postgres.new_database()


@pytest.fixture(scope="module")
def clients(database, tmp_path_factory, models):
    """The tests say when the tables catch up, so the servers are brief ones, which leave that alone."""
    home, clock = tmp_path_factory.mktemp("large") / "home", Clock(START)
    searched, exact = (
        create_app(
            Services(Settings.load(home=home, database_url=database, large_bank=size), clock, models, brief=True)
        )
        for size in (2, 10**9)
    )
    with TestClient(searched) as one, TestClient(exact) as other:
        yield one, other


@pytest.fixture(scope="module")
def diary(clients):
    pair, chance = Pair(clients, "diary"), random.Random(1)
    texts = [f"{person} {deed} the {thing}." for person in PEOPLE for deed in DEEDS for thing in THINGS]
    chance.shuffle(texts)
    items = [
        {
            "content": text,
            "timestamp": (START - timedelta(days=number // 8 + 1, seconds=-number)).isoformat(),
            "tags": [f"team:{number % 4}"] * bool(number % 7) + ["rare"] * (number % 20 == 1),
        }
        for number, text in enumerate(texts)
    ]
    for each in (pair, Pair(clients, "twin")):
        each.exact.configure(retain_extraction_mode="chunks")
        each.exact.post("/memories", items=items if each is pair else items[:20])
    pair.catch_up()
    assert pair.has_table()
    return pair


@pytest.fixture
def by_index(monkeypatch):
    """However few memories pass a filter, they are found through the indexes, which fetch only some of the bank."""
    limits = {"WHOLE": 0, "WHOLE_PERIOD": 0, "BY_MEANING": 40, "BY_WORDS": 50, "WITH_NEIGHBOURS": 30}
    for name, value in limits.items():
        monkeypatch.setattr(large, name, value)
    monkeypatch.setattr(compare, "SEARCHED_WHOLE", 0)


def best(bank, question, count=5, **options):
    return {result["id"]: result["scores"]["final"] for result in bank.results(question, **options)[:count]}


@pytest.mark.parametrize("options", FILTERS, ids=str)
def test_a_filter_that_leaves_few_gives_the_very_same_scores(diary, options):
    for question in QUESTIONS:
        assert best(diary.searched, question, **options) == pytest.approx(best(diary.exact, question, **options), 0.01)


@pytest.mark.parametrize("options", FILTERS, ids=str)
def test_the_indexes_find_the_best_that_pass_a_filter_and_none_that_do_not(diary, by_index, options):
    diary.exact.configure(recall_min_relevance=0)
    for question in QUESTIONS:
        found, expected = best(diary.searched, question, 1000, **options), best(diary.exact, question, 3, **options)
        assert expected.keys() <= set(list(found)[:6])
        visible = {}
        for thing in THINGS if found else ():
            visible |= best(diary.exact, thing, 1000, **options)
        assert found.keys() <= visible.keys()


def test_a_change_is_true_at_once_and_after_the_table_has_caught_up(clients, by_index, database):
    pair = Pair(clients, "changing")
    bank = pair.searched
    bank.say("Our warehouse is in Swindon. Our accountant is Perpetua. I play the oboe. My dentist is Dr Okonkwo.", 5)
    pair.catch_up()
    assert pair.has_table()
    bank.say("Our warehouse is in Leeds. I play the oboe.")
    bank.patch(f"/memories/{bank.fact('Perpetua')['id']}", state="invalidated")
    bank.delete(f"/memories/{bank.fact('Okonkwo')['id']}")
    for _ in range(2):
        assert bank.recall("Where is our warehouse?") == ["Our warehouse is in Leeds."]
        assert bank.recall("oboe") == ["I play the oboe."]
        assert bank.recall("Who is our accountant?") == bank.recall("Who is my dentist?") == []
        pair.catch_up()
    [(key, size)] = run(
        database, "SELECT s.key, size FROM search_tables s, banks b WHERE b.key = bank AND id = 'changing'"
    )
    labels = f"SELECT lexeme, count(*) FROM search_{key}_entries, unnest(labels) GROUP BY 1"
    assert (size, dict(run(database, f"SELECT * FROM search_{key}_counts"))) == (4, dict(run(database, labels)))
    bank.delete("")
    pair.catch_up()
    assert run(database, f"SELECT to_regclass('search_{key}_entries')") == [(None,)]


def test_a_restore_voids_the_table_until_it_is_made_again(diary, clients):
    before = best(diary.searched, QUESTIONS[0])
    backup = clients[0].post("/v1/default/backups").json()["path"]
    diary.searched.say("Nobody painted the kayak.")
    diary.catch_up()
    clients[1].post("/v1/default/backups/restore", json={"path": backup}).raise_for_status()
    for has_table in (False, True):
        assert (diary.has_table(), best(diary.searched, QUESTIONS[0])) == (has_table, pytest.approx(before, 0.01))
        diary.catch_up()
