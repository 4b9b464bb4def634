"""Storing and finding memories: remember, recall, search, list and ask."""

from enum import StrEnum
from typing import Annotated

from typer import Argument, BadParameter, Option, Typer

from memsift.cli import output
from memsift.cli.client import connect
from memsift.cli.options import AsJson, Bank, Limit, Owner, Project, Tags
from memsift.cli.output import say, show, warn
from memsift.client.requests import only
from memsift.domain.json import Json

commands = Typer()

_REASONS = {
    "returned": "it is returned",
    "other_owner": "it belongs to another owner",
    "other_tags": "it does not match the tags",
    "other_type": "it is of another type",
    "invalidated": "it was invalidated",
    "later": "it had not yet been said",
    "superseded": "it was replaced",
    "expired": "it has expired",
    "covered": "an observation and the facts under it never both appear",
    "budget": "it is over the token budget",
    "nothing_asked": "the query is only a greeting, pasted text or text injected by the agent's harness",
    "irrelevant": "its probability of helping is {:.2f}, under the {:.2f} that is needed",
    "under_min_scores": "it scored below min_scores",
    "outranked": "better matches filled the result limit",
}


class Budget(StrEnum):
    low = "low"
    mid = "mid"
    high = "high"


@commands.command()
def remember(
    text: Annotated[str, Argument(help="Plain text or a conversation; - reads it from standard input.")],
    tag: Tags = None,
    owner: Owner = None,
    project: Project = None,
    document: Annotated[str | None, Option(help="The document's id. An existing document is replaced.")] = None,
    append: Annotated[bool, Option("--append", help="Append to the document instead of replacing it.")] = False,
    context: Annotated[str | None, Option(help="What the text is, such as 'team meeting'.")] = None,
    at: Annotated[str | None, Option(help="When it was said, in ISO 8601.")] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show what would happen to each sentence, and store nothing.")
    ] = False,
    bank: Bank = None,
    as_json: AsJson = False,
) -> None:
    """Store text, and show the memories extracted from it."""
    if append and not document:
        raise BadParameter("--append needs --document")
    item: Json = {"content": output.read_input(text), "timestamp": output.local_time(at or "now"), "context": context}
    with (
        connect(bank, project=project) as api,
        output.if_slow("Still extracting. A model may be downloading, which happens once."),
    ):
        if dry_run:
            show(api.post("~/memories/dry-run-extract", **item), as_json, _print_sentences)
            return
        reply = api.retain(**item, document_id=document, append=append, owner=owner, tags=tag)
    output.warn(reply["warnings"])
    stored = {name: reply[name] for name in ("document_id", "memories")}
    nothing = "The text is stored, but nothing in it was worth a memory. --dry-run shows why."
    show(stored, as_json, lambda _: output.memories(stored["memories"], nothing))


@commands.command()
def recall(
    query: str,
    limit: Limit = 10,
    tag: Tags = None,
    owner: Owner = None,
    project: Project = None,
    as_of: Annotated[str | None, Option(help="Recall what was true at this date or time.")] = None,
    budget: Annotated[Budget, Option(help="high adds the reranker.")] = Budget.mid,
    explain: Annotated[bool, Option("--explain", help="Show each score, and why near misses were left out.")] = False,
    memory: Annotated[str | None, Option(help="Explain this memory: its id, or some of its words.")] = None,
    bank: Bank = None,
    as_json: AsJson = False,
) -> None:
    """Show the memories relevant to a query."""
    times = {
        "as_of": as_of and output.local_time(as_of),
        "query_timestamp": None if as_of else output.local_time("now"),
    }
    asked: Json = {"query": query, "budget": budget, **times, **only(tag, owner)}
    with connect(bank, project=project) as api:
        reply = api.recall(trace=explain, **asked)
        if explain or memory:
            reply["explained"] = api.post("~/memories/recall/explain", memory=memory, project=project, **asked)
    show(reply | {"results": reply["results"][:limit]}, as_json, _print_results)


@commands.command()
def search(
    text: str,
    limit: Annotated[int, Option("--limit", "-n", min=1, max=200, help="The maximum number of passages.")] = 10,
    around: Annotated[int, Option(min=0, max=20, help="How many turns to show on each side.")] = 1,
    tag: Tags = None,
    owner: Owner = None,
    project: Project = None,
    bank: Bank = None,
    as_json: AsJson = False,
) -> None:
    """Search all stored text by keyword or meaning, including text that never became a memory."""
    with connect(bank, project=project) as api:
        reply = api.search(text, limit=limit, around=around, **only(tag, owner))
    show(reply, as_json, _print_matches)


@commands.command("list")
def list_memories(
    words: Annotated[str | None, Argument(help="Only memories that contain these words.")] = None,
    state: Annotated[
        str, Option(help="valid, superseded, expired, invalidated (any of those three) or all.")
    ] = "valid",
    limit: Limit = 50,
    tag: Tags = None,
    owner: Owner = None,
    project: Project = None,
    bank: Bank = None,
    as_json: AsJson = False,
) -> None:
    """List memories, newest first."""
    with connect(bank, project=project) as api:
        reply = api.memories(q=words, state=state, limit=limit, **only(tag, owner))
    show(reply, as_json, lambda _: output.memories(reply["items"]))
    if reply["total"] > limit and not as_json:
        say((f"{limit} of {reply['total']} shown; --limit shows more.", "dim"))


@commands.command()
def ask(
    question: str,
    tag: Tags = None,
    owner: Owner = None,
    project: Project = None,
    bank: Bank = None,
    as_json: AsJson = False,
) -> None:
    """Answer a question from memory, with citations. With no LLM, show the matching records."""
    with connect(bank, project=project) as api:
        reply = api.ask(question, **only(tag, owner))
    show(reply, as_json, lambda _: say(reply["text"]))
    warn([] if as_json else reply["warnings"])


def _print_sentences(reply: Json) -> None:
    for sentence in reply["sentences"]:
        if kept := sentence["kept"]:
            say(("keep  ", "green"), (kept["text"], "bold"))
            say((f"{output.labels(kept)}  {sentence['why']}".strip(), "dim"), indent=6)
        else:
            say(("skip  ", "yellow"), sentence["text"])
            say((sentence["why"], "dim"), indent=6)


def _print_results(reply: Json) -> None:
    for result in reply["results"]:
        output.memory(result)
        if parts := result["scores"].get("parts"):
            made_of = " + ".join(f"{name} {value:.2f}" for name, value in parts.items())
            say((f"{result['scores']['final']:.2f} = {made_of}", "dim"), indent=2)
            say((f"probability that it helps: {result['scores']['probability']:.2f}", "dim"), indent=2)
    if not reply["results"]:
        say("Nothing relevant is remembered.")
    if explained := reply.get("explained"):
        say(("\nWhy" if explained["memories"] else "\nNo other memory matches.", "bold"))
        for each in explained["memories"]:
            say(each["text"], (f"  {each['id']}", "dim"), indent=2)
            say((_REASONS[each["why"]].format(each["probability"], explained["least_probability"]), "yellow"), indent=4)


def _print_matches(reply: Json) -> None:
    for match in reply["results"]:
        notes = [
            "" if match["verbatim"] else "not word for word",
            match["left_out"] and f"left out: {match['left_out']}",
        ]
        say((match["chunk_id"], "bold"), "  ", ("  ".join(filter(None, notes)), "dim"))
        for passage in (*match["before"], match, *match["after"]):
            output.passage(passage, "bold" if passage is match else "dim")
    if not reply["results"]:
        say("No source contains those words, or anything like them.")
