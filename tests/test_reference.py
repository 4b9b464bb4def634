from memsift.domain.config import BankConfig
from scripts.reference import pages

HINDSIGHTS_KEYS = 57


def test_the_reference_pages_are_those_that_the_code_makes():
    stale = [path.name for path, text in pages().items() if path.read_text("utf-8") != text]
    assert stale == [], "run `python -m scripts.reference`"


def test_every_bank_setting_of_our_own_is_described():
    assert sum(not field.description for field in BankConfig.model_fields.values()) == HINDSIGHTS_KEYS
