"""Asking the LLM for a second opinion on the doctor's findings. Where it disagrees, the entry is left alone."""

from dataclasses import replace

from memsift.agents.hermes.doctor.examine import Examined, Report
from memsift.llm.calls import Caller
from memsift.llm.opinions import DisputedMemory, second_opinion
from memsift.services import Services

_OPEN_TO_DOUBT = ("stale", "redundant", "misplaced")
"""The verdicts that the LLM may dispute. Secrets are always masked, and conflicts go to a person."""


def reconsidered(services: Services, bank_id: str, report: Report) -> Report:
    with services.store.read() as tx:
        bank = tx.banks.find(bank_id)
    cases = {
        each.entry: DisputedMemory(
            each.entry.text, each.finding.reason, each.finding.pair.text if each.finding.pair else None
        )
        for file in report.files.values()
        for each in file.entries
        if each.finding.verdict in _OPEN_TO_DOUBT and not each.finding.memory
    }
    opinions = second_opinion(Caller(services, bank.key if bank else None, "second_opinion"), cases)

    def weighed(each: Examined) -> Examined:
        finding, agrees = each.finding, opinions.agrees.get(each.entry)
        if agrees is None:
            return each
        reason = f"{finding.reason} The LLM {'agrees' if agrees else 'disagrees'}."
        return replace(each, finding=replace(finding, reason=reason, action=finding.action if agrees else "keep"))

    files = {name: replace(file, entries=list(map(weighed, file.entries))) for name, file in report.files.items()}
    problems = [f"There is no full second opinion: {opinions.problem}."] if opinions.problem else []
    return replace(report, files=files, warnings=[*report.warnings, *problems])
