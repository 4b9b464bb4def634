"""Which banks' indexes stay in memory."""

from memsift.store import indexes
from tests.support import Bank


def test_two_large_banks_and_a_small_one_stay_loaded_together(services, http, clock, monkeypatch):
    monkeypatch.setattr(indexes, "MOST_ROWS", 20)

    def used(name, size):
        bank = Bank(http, clock, name)
        bank.configure(retain_extraction_mode="chunks")
        bank.post("/memories", items=[{"content": f"Shelf {number} is full."} for number in range(size)])
        for _ in range(2):
            assert bank.recall("Which shelf is full?")
        return name

    names = [used("first", 30), used("second", 30), used("small", 1)]
    assert all(map(services.indexes.has_loaded, names))
    used("third", 30)
    assert not services.indexes.has_loaded("first")
