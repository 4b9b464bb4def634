"""What the tests of corrections share."""

import subprocess
import sys
from unittest.mock import patch

from memsift.text.normalize import fold
from tests.postgres import table_files

WAREHOUSE, ACCOUNTANT = "Our warehouse is in Swindon.", "Our accountant is Perpetua."
LEEDS, REWORDED = "Our warehouse is in Leeds.", "Our warehouse is located in Swindon."
WHERE = "Where is our warehouse?"
CAUSE = "The root cause was that the sshd config had PermitTunnel disabled."
FIX = "I fixed it by enabling PermitTunnel and restarting sshd."


def company(bank, **item):
    """Two facts in one document. Returns the first."""
    bank.say(f"{WAREHOUSE} {ACCOUNTANT}", days_ago=10, **{"document_id": "company", **item})
    return bank.fact("Swindon")


def note_a_solved_problem(bank):
    """The agent notes down its cause and its fix."""
    bank.chat(
        ("user", "The SSH tunnel to the build server keeps failing with an error."),
        ("assistant", "Let me check the firewall rules first."),
        ("tool", "ufw status: inactive"),
        document_id="ssh",
        days_ago=1,
    )
    bank.say(f"{CAUSE}\n{FIX}", days_ago=1, document_id="ssh", update_mode="append")


def debugging(bank):
    """Returns the observation of a solved problem."""
    note_a_solved_problem(bank)
    [observation] = bank.memories(type="observation")
    return observation


def change(bank, memory, **body):
    return bank.patch(f"/memories/{memory['id']}", **body)


def invalidate(bank, memory, **body):
    return change(bank, memory, state="invalidated", **body)


def correct(bank, memory, text, **body):
    return bank.post(f"/memories/{memory['id']}/correct", text=text, **body)


def status(bank, memory):
    return bank.get(f"/memories/{memory['id']}")["status"]


def reprocess(bank, document_id):
    bank.post(f"/documents/{document_id}/reprocess")
    bank.settle()


def source(bank, document_id):
    return bank.get(f"/documents/{document_id}")["original_text"]


def recalled(bank, query):
    """All that comes back, however an agent asks."""
    return " ".join(text for types in (None, ["observation"]) for text in bank.recall(query, types=types))


def idle_worker(services):
    """While this is open, jobs stay queued."""
    return patch.object(services.worker, "_claim", lambda _: None)


def on_disk(settings):
    """The text in the home folder and, on PostgreSQL, in the files of the store's tables."""
    return contents(
        settings.home, *(table_files(settings.database_url.get_secret_value()) if settings.database_url else [])
    )


def contents(folder, *more):
    """Every file's text, folded. Another process reads them, since closing the store here would drop its locks."""
    program = "import sys, pathlib; sys.stdout.buffer.writelines(pathlib.Path(p).read_bytes() for p in sys.argv[1:])"
    paths = [path for path in folder.rglob("*") if path.is_file()] + list(more)
    assert paths
    data = subprocess.run([sys.executable, "-I", "-c", program, *paths], capture_output=True, check=True).stdout
    return fold(data.replace(b"\0", b"").decode(errors="ignore"))


def tamper(services, statement, *parameters):
    """Change the store behind the server's back, as a bug might."""
    with services.store.database.write() as connection:
        marked = statement if services.store.path else statement.replace("?", "%s")
        assert connection.exec_driver_sql(marked, parameters).rowcount
    services.indexes.forget()


def dump(services):
    """Every row, but for the columns that background chores write."""
    with services.store.database.read() as connection:
        tables = ("documents", "parts", "passages", "evidence", "actions", "changes", "rulings", "erasures")
        queries = [f"SELECT * FROM {table}" for table in tables] + ["SELECT id, text, state, pinned FROM memories"]
        return [connection.exec_driver_sql(f"{query} ORDER BY key").all() for query in queries]
