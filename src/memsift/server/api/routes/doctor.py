"""Examining Hermes's memory files. The caller sends their text: the server reads and writes no file of Hermes's."""

from typing import Annotated

from pydantic import Field

from memsift.agents.hermes.doctor.examine import Examined, FileReport, examine
from memsift.agents.hermes.doctor.records import LONGEST_FILE, FileName, MemoryFile, Past, Writing
from memsift.agents.hermes.doctor.second_opinion import reconsidered
from memsift.server.api.boundary import router
from memsift.server.api.fields import LARGEST_NUMBER, App, Body, Json, Prose, Time
from memsift.server.api.shapes import iso

routes = router(tag="Hermes")


class EntryWriting(Body):
    at: Time
    heard: list[Prose] = Field([], max_length=10, description="The user's last messages before it.")


class EntryPast(Body):
    writings: list[EntryWriting] = Field([], max_length=10, description="The calls of the memory tool that wrote it.")
    seen_at: Time | None = None

    def past(self) -> Past:
        return Past([Writing(writing.at, writing.heard) for writing in self.writings], self.seen_at)


class HermesFile(Body):
    text: Annotated[str, Field(max_length=LONGEST_FILE)]
    limit: Annotated[int, Field(ge=0, le=LARGEST_NUMBER)]
    enabled: bool = True
    pasts: dict[int, EntryPast] = Field({}, description="By the entry's index.")

    def named(self, name: FileName) -> MemoryFile:
        pasts = {index: each.past() for index, each in self.pasts.items()}
        return MemoryFile(name, self.text, self.limit, self.enabled, pasts)


class DoctorRequest(Body):
    files: dict[FileName, HermesFile]
    second_opinion: bool = Field(False, description="Ask the LLM about the findings. It can only keep an entry.")


@routes.post("/hermes/doctor")
def examine_files(bank_id: str, body: DoctorRequest, services: App) -> Json:
    """Return a verdict for each entry, and the bank's facts that the files lack. The text is not stored."""
    report = examine(services, bank_id, [file.named(name) for name, file in body.files.items()])
    if body.second_opinion:
        report = reconsidered(services, bank_id, report)
    return {
        "needs_attention": report.needs_attention,
        "files": {name: _file(file) for name, file in report.files.items()},
        "proposals": [
            {"file": each.file, "text": each.memory.text, "memory_id": each.memory.id, "recall_count": each.recalls}
            for each in report.proposals
        ],
        "warnings": report.warnings,
    }


def _file(file: FileReport) -> Json:
    return {
        "used": file.used,
        "limit": file.limit,
        "warnings": file.warnings,
        "entries": list(map(_entry, file.entries)),
    }


def _entry(examined: Examined) -> Json:
    entry, finding, memory = examined.entry, examined.finding, examined.finding.memory
    return {
        "index": entry.index,
        "text": entry.text,
        "verdict": finding.verdict,
        "reason": finding.reason,
        "action": finding.action,
        "pair": finding.pair and finding.pair.index,
        "pair_file": finding.pair and finding.pair.file,
        "memory": memory and {"id": memory.id, "text": memory.text, "said_at": iso(memory.last_said)},
        "sentence": finding.sentence,
        "edited": finding.edited,
        "inside": examined.inside,
        "written_at": iso(entry.past.written_at),
        "seen_at": iso(entry.past.seen_at),
    }
