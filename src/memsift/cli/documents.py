"""The commands on documents."""

from typing import Annotated

from typer import Argument, BadParameter, Typer

from memsift.cli import output
from memsift.cli.client import connect
from memsift.cli.listing import group
from memsift.cli.options import AsJson, Bank, Limit, Tags, Yes
from memsift.cli.output import counted, say, show
from memsift.client.requests import document_path
from memsift.domain.json import Json

commands = Typer()
documents = group("Manage source documents.")
commands.add_typer(documents, name="document")

DocumentId = Annotated[str, Argument(metavar="ID", help="The document's id.")]


@documents.command("list")
def list_documents(
    words: Annotated[str | None, Argument(help="Only documents whose id or text contains these words.")] = None,
    limit: Limit = 50,
    bank: Bank = None,
    as_json: AsJson = False,
) -> None:
    """List documents, the last changed first."""
    with connect(bank) as api:
        show(api.get("~/documents", q=words, limit=limit), as_json, _print_documents)


@documents.command("show")
def show_document(document_id: DocumentId, bank: Bank = None, as_json: AsJson = False) -> None:
    """Show a document's passages, with the reason for each that was left out."""
    with connect(bank) as api:
        show(api.get(f"{document_path(document_id)}/chunks", limit=1_000_000), as_json, _print_passages)


@documents.command()
def update(
    document_id: DocumentId,
    text: Annotated[str | None, Argument(help="Its new text; - reads it from standard input.")] = None,
    tag: Tags = None,
    bank: Bank = None,
    as_json: AsJson = False,
) -> None:
    """Replace a document's text, its tags, or both. Unchanged passages keep their memories."""
    if text is None and not tag:
        raise BadParameter("give new text, --tag, or both")
    with connect(bank) as api:
        old = api.get(document_path(document_id))
        if text is None:
            api.patch(document_path(document_id), tags=tag)
        else:
            kept = {name: value for name, value in (old["retain_params"] or {}).items() if name != "event_date"}
            item: Json = {"content": output.read_input(text), "document_id": document_id, "tags": tag or old["tags"]}
            api.retain(**kept | item)
        show(api.get(document_path(document_id)), as_json, _print_document)


@documents.command()
def reprocess(document_id: DocumentId, bank: Bank = None, as_json: AsJson = False) -> None:
    """Re-extract a document with the bank's current settings. Your corrections stay."""
    with connect(bank) as api:
        api.finish(api.post(f"{document_path(document_id)}/reprocess")["operation_id"])
        show(api.get(document_path(document_id)), as_json, _print_document)


@documents.command()
def delete(document_id: DocumentId, yes: Yes = False, bank: Bank = None, as_json: AsJson = False) -> None:
    """Delete a document and the facts that have no other source. To leave no trace, use `erase`."""
    with connect(bank) as api:
        facts = counted(api.get(document_path(document_id))["memory_unit_count"], "fact")
        output.confirm(f"Delete the document, which supports {facts}? It cannot be undone.", yes=yes)
        show(api.delete(document_path(document_id)), as_json, lambda reply: say(f"{reply['message']}."))


def _print_document(document: Json) -> None:
    notes = [output.when(document["updated_at"]), counted(document["memory_unit_count"], "fact"), *document["tags"]]
    say((document["id"], "bold"), "  ", ("  ".join(notes), "dim"))


def _print_documents(reply: Json) -> None:
    for document in reply["items"]:
        _print_document(document)
    if not reply["items"]:
        say("No documents.")


def _print_passages(reply: Json) -> None:
    for passage in reply["items"]:
        output.passage(passage, indent=0)
        say(
            (passage["chunk_id"] + (f"  left out: {passage['left_out']}" if passage["left_out"] else ""), "dim"),
            indent=2,
        )
