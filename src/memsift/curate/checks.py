"""Saved checks: a query that must, or must never, recall certain words."""

from dataclasses import replace

from memsift.domain.history import Check
from memsift.domain.tags import tag_filter
from memsift.recall.query import Query
from memsift.recall.recall import recall
from memsift.services import Services
from memsift.text.redaction import Phrase
from memsift.text.secrets import mask_secrets
from memsift.webhooks import events


def save(
    services: Services, bank_id: str, query: str, text: str, *, must: bool, tags: list[str], owner: str | None
) -> Check:
    query, text = mask_secrets(query), mask_secrets(text)
    with services.store.write(bank_id) as tx:
        bank = tx.banks.named(bank_id)
        check = Check(
            bank=bank.key, query=query, text=text, must=must, tags=tags, owner=owner, created_at=services.clock()
        )
        check = tx.checks.add(check)
    return run(services, bank_id, check)


def delete(services: Services, bank_id: str, check_id: str) -> None:
    with services.store.write(bank_id) as tx:
        tx.checks.delete([tx.checks.named(tx.banks.named(bank_id).key, check_id).key])


def list_checks(services: Services, bank_id: str) -> list[Check]:
    with services.store.read() as tx:
        return tx.checks.of(tx.banks.named(bank_id).key)


def run_all(services: Services, bank_id: str) -> list[Check]:
    return [run(services, bank_id, check) for check in list_checks(services, bank_id)]


def run(services: Services, bank_id: str, check: Check) -> Check:
    query = Query(text=check.query, tags=tag_filter(check.tags, "any"), owner=check.owner)
    phrase = Phrase(check.text)
    found = any(phrase.is_said_in(result.memory.text) for result in recall(services, bank_id, query).results)
    now, passed = services.clock(), found == check.must
    with services.store.write(bank_id) as tx:
        if not passed and (last := tx.checks.get(check.key)) and last.passed is not False:
            events.check_failed(tx, check, now)  # Only on the first failure, not every day.
        tx.checks.update(check.key, ran_at=now, passed=passed)
    return replace(check, ran_at=now, passed=passed)
