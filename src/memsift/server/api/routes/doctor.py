"""Examining agents' memory files. The caller sends their text: the server reads and writes no file of an agent's."""

from typing import Annotated, Literal

from pydantic import Field

from memsift.agents.doctor.examine import Examination, Examined, FileReport, examine
from memsift.agents.doctor.records import LONGEST_FILE, EntryHistory, Format, Loading, MemoryFile, Writing
from memsift.domain.json import Json
from memsift.server.api.boundary import router
from memsift.server.api.fields import LARGEST_NUMBER, App, Body, Prose, Time
from memsift.server.api.shapes import iso

routes = router(tag="Doctor")

Count = Annotated[int, Field(ge=0, le=LARGEST_NUMBER)]
FileText = Annotated[str, Field(max_length=LONGEST_FILE)]
SecondOpinion = Annotated[bool, Field(description="Put the findings to the LLM, which may speak for an entry.")]


class EntryWriting(Body):
    at: Time
    heard: list[Prose] = Field([], max_length=10, description="The user's last messages before it.")


class EntryPast(Body):
    writings: list[EntryWriting] = Field([], max_length=10, description="The calls of the memory tool that wrote it.")
    seen_at: Time | None = None

    def history(self) -> EntryHistory:
        return EntryHistory([Writing(writing.at, writing.heard) for writing in self.writings], self.seen_at)


class HermesFile(Body):
    text: FileText
    limit: Count
    enabled: bool = True
    pasts: dict[int, EntryPast] = Field({}, description="By the entry's index.")

    def named(self, name: str) -> MemoryFile:
        histories = {index: each.history() for index, each in self.pasts.items()}
        return MemoryFile(name, self.text, self.limit, self.enabled, histories, format="hermes", agents=("Hermes",))


class AgentFile(Body):
    text: FileText
    format: Format = "markdown"
    agents: tuple[Prose, ...] = Field((), description="The agents that load it.")
    scope: Prose = Field("", description="What its rules apply to. Only files of one scope are compared.")
    project: Prose | None = None
    loading: Loading = "always"
    modified_at: Time | None = None
    enabled: bool = True
    pasts: dict[int, EntryPast] = Field({}, description="By the entry's index.")
    limit: Count | None = None
    used: Count | None = None
    unit: Literal["characters", "bytes", "lines"] = "characters"
    unread_lines: tuple[Count, Count] | None = None
    warnings: tuple[Prose, ...] = ()

    def named(self, name: str) -> MemoryFile:
        histories = {index: each.history() for index, each in self.pasts.items()}
        return MemoryFile(name, histories=histories, **self.model_dump(exclude={"pasts"}))


class DoctorRequest(Body):
    files: dict[str, AgentFile]
    second_opinion: SecondOpinion = False


class HermesDoctorRequest(Body):
    files: dict[Literal["MEMORY.md", "USER.md"], HermesFile]
    second_opinion: SecondOpinion = False


@routes.post("/doctor")
def examine_memory_files(bank_id: str, body: DoctorRequest, services: App) -> Json:
    """Return a verdict for each entry of any agents' files. The text is not stored."""
    files = [file.named(name) for name, file in body.files.items()]
    return _report(examine(services, bank_id, files, ask_llm=body.second_opinion))


@routes.post("/hermes/doctor")
def examine_files(bank_id: str, body: HermesDoctorRequest, services: App) -> Json:
    """Return a verdict for each entry, and the bank's facts that the files lack. The text is not stored."""
    files = [file.named(name) for name, file in body.files.items()]
    return _report(examine(services, bank_id, files, ask_llm=body.second_opinion))


def _report(report: Examination) -> Json:
    return {
        "needs_attention": report.needs_attention,
        "files": {each.file.name: _file(each) for each in report.files},
        "proposals": [
            {"file": each.file, "text": each.memory.text, "memory_id": each.memory.id, "recall_count": each.recalls}
            for each in report.proposals
        ],
        "warnings": report.warnings,
    }


def _file(report: FileReport) -> Json:
    return {
        "agents": report.file.agents,
        "used": report.used,
        "limit": report.file.limit,
        "unit": report.file.unit,
        "unread_lines": report.file.unread_lines,
        "warnings": report.warnings,
        "entries": list(map(_entry, report.entries)),
    }


def _entry(examined: Examined) -> Json:
    entry, finding, memory = examined.entry, examined.finding, examined.finding.memory
    return {
        "index": entry.index,
        "line": entry.lines and entry.lines[0],
        "last_line": entry.lines and entry.lines[1],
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
        "written_at": iso(entry.history.written_at),
        "seen_at": iso(entry.history.seen_at),
    }
