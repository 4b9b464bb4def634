"""The `review` and `learned` commands."""

import sys
from typing import Annotated

from typer import Argument, BadParameter, Option, Typer, getchar

from memsift.cli.client import connect
from memsift.cli.options import AsJson, Bank
from memsift.cli.output import counted, say, show, when
from memsift.client.requests import Client, segment
from memsift.domain.json import Json

commands = Typer()

ALL, SITTING = 1_000_000, 10
_KEYS = {"dismiss": "k"}  # For "keep": `d` would be taken for "delete". Any other answer goes by its first letter.
_SKIP, _QUIT, _ACCEPT = "s", "q", "y"


@commands.command()
def review(
    item_id: Annotated[str | None, Argument(metavar="[ID ANSWER]", help="Answer one item without prompting.")] = None,
    answer: Annotated[str | None, Argument(metavar="", hidden=True)] = None,
    everything: Annotated[bool, Option("--all", help="Review every item, not just the first ten.")] = False,
    bank: Bank = None,
    as_json: AsJson = False,
) -> None:
    """Resolve conflicts, likely duplicates and other uncertain cases. --json lists the queue."""
    if item_id and not answer:
        raise BadParameter("give the item's id and one of its answers, or neither")
    with connect(bank) as api:
        if item_id:
            show(api.post(f"~/review/{segment(item_id)}", answer=answer), as_json, lambda _: say("Settled."))
        else:
            show(
                api.get("~/review", limit=ALL if as_json else 0),
                as_json,
                lambda _: _review_items(api, ALL if everything else SITTING),
            )


@commands.command()
def learned(
    drop: Annotated[str | None, Option(metavar="ID", help="Stop learning from this memory.")] = None,
    bank: Bank = None,
    as_json: AsJson = False,
) -> None:
    """Show the examples that the bank learns from: memories that you rejected or chose to keep."""
    with connect(bank) as api:
        if drop:
            show(api.post(f"~/learned/{segment(drop)}/drop"), as_json, lambda _: say("It is no longer an example."))
        else:
            show(api.get("~/learned", limit=SITTING), as_json, _print_learned)


def _print_learned(reply: Json) -> None:
    if not reply["enabled"]:
        say("Learning is off. `memsift config learn_from_feedback=true` turns it on.")
    if not reply["examples"]:
        say("Nothing yet. It learns from what you invalidate, promote, restore and answer in review.")
    for heading, is_wanted in (("Thrown out", False), ("Asked for", True)):
        if examples := [each for each in reply["examples"] if each["wanted"] == is_wanted]:
            say((f"{heading}: {len(examples)}", "bold"))
        for each in examples:
            say((f"{each['id'][:8]}  ", "dim"), each["text"], indent=2)
    if total := reply["left_out"]["total"]:
        say((f"Left out as similar to rejected memories: {total}. `memsift promote` keeps one.", "bold"))
        for each in reply["left_out"]["items"]:
            say((f"{each['chunk_id']}  ", "dim"), " ".join(each["text"][:200].split()), indent=2)


def _review_items(api: Client, most: int) -> None:
    settled = skipped = 0
    # An answer can settle other items too, so each is fetched when its turn comes.
    while (queue := api.get("~/review", limit=1, offset=skipped))["items"] and settled + skipped < most:
        [item] = queue["items"]
        keys = {_KEYS.get(answer, answer[0]): answer for answer in item["choices"]}
        _print_item(item, keys, min(queue["total"], most - settled) - skipped)
        key = _read_key({*keys, _SKIP, _QUIT, _ACCEPT})
        if key == _QUIT:
            break
        if key == _SKIP:
            skipped += 1
        else:
            answer = keys.get(key, item["recommended"])
            api.post(f"~/review/{item['id']}", answer=answer)
            say((f"Done: {item['choices'][answer]}.", "green"), indent=2)
            settled += 1
        say()
    if settled or queue["total"]:
        say(f"{counted(settled, 'item')} settled, {queue['total']} waiting.")
    else:
        say("Nothing is waiting for review.")


def _print_item(item: Json, keys: dict[str, str], left: int) -> None:
    say((item["prompt"], "bold"), (f"  ({left} to go)", "dim"))
    for heading, side in ((each["heading"], each["memory"]) for each in item["sides"]):
        status = "" if side["status"] == "valid" else f"  [{side['invalidation_reason'] or side['status']}]"
        say((f"{heading} {when(side['mentioned_at'])}  ".lstrip(), "cyan"), side["text"], (status, "dim"), indent=2)
    say("Recommended: ", (item["choices"][item["recommended"]], "bold"), f" ({item['because']})", indent=2)
    choices = {_ACCEPT: "as recommended"} | {key: item["choices"][answer] for key, answer in keys.items()}
    offered = (choices | {_SKIP: "skip", _QUIT: "quit"}).items()
    say(*(piece for key, meaning in offered for piece in ((f"[{key}]", "bold yellow"), f" {meaning}  ")), indent=2)


def _read_key(allowed: set[str]) -> str:
    """Keys may be piped in. End of input quits."""
    while True:
        key = getchar() if sys.stdin.isatty() else sys.stdin.read(1)
        if key.lower() in allowed or not key:
            return key.lower() or _QUIT
