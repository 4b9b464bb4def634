"""The weekly check, as a Hermes cron job. It is a script, since a cron agent can reach no memory."""

from pathlib import Path

from memsift.agents.common.files import read_json, write_text
from memsift.agents.hermes.home import profile_name
from memsift.agents.hermes.program import Hermes
from memsift.domain.errors import InvalidError

WEEKLY = "0 9 * * 1"
SCRIPT = "memsift_check.py"

_SOURCE = '''\
"""The weekly check of MEMORY.md and USER.md. `memsift hermes install` writes this file."""

import subprocess
import sys

done = subprocess.run({command!r}, stdout=subprocess.PIPE)
sys.stdout.buffer.write(done.stdout)
# The doctor exits with 1 when it has findings. To Hermes that would be a failed job, not a report.
sys.exit(0 if done.stdout.strip() else done.returncode)
'''


def scheduled_jobs(home: Path) -> list[str]:
    """The ids of memsift's cron jobs, identified by their script, since names are not unique and may change."""
    jobs = read_json(home / "cron" / "jobs.json").get("jobs", [])
    return [job["id"] for job in jobs if job.get("script") == SCRIPT]


def write_script(home: Path, command: list[str]) -> None:
    doctor = [*command, "hermes", "doctor", str(home), "--profile", profile_name(home), "--quiet"]
    write_text(home / "scripts" / SCRIPT, _SOURCE.format(command=doctor))


def schedule(hermes: Hermes, command: list[str]) -> None:
    write_script(hermes.home, command)
    if not scheduled_jobs(hermes.home):
        # A job made on the command line has no origin, so Hermes delivers it to the home channel.
        options = ["--name", "memsift-check", "--script", SCRIPT, "--no-agent", "--deliver", "origin"]
        said = hermes.run("cron", "create", WEEKLY, *options)
        if not scheduled_jobs(hermes.home):
            raise InvalidError(f"Hermes did not create the weekly job: {said.strip()}")


def unschedule(home: Path) -> None:
    for job in scheduled_jobs(home):
        require_hermes(home).run("cron", "remove", job)
    (home / "scripts" / SCRIPT).unlink(missing_ok=True)


def require_hermes(home: Path) -> Hermes:
    if hermes := Hermes.find(home):
        return hermes
    raise InvalidError("only the `hermes` program can change the weekly job; put it on the PATH")
