"""Running the `hermes` program on one profile."""

import os
import shutil
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from memsift.agents.hermes.home import find_home, profile_name
from memsift.domain.errors import InvalidError

SECONDS = 120


@dataclass(frozen=True, slots=True)
class Hermes:
    program: str
    home: Path

    @classmethod
    def find(cls, home: Path) -> "Hermes | None":
        """Find the `hermes` program on the PATH, or where Hermes's own installer puts it."""
        folders = [os.environ.get("PATH", os.defpath), *_installed_in(home)]
        program = shutil.which("hermes", path=os.pathsep.join(folders))
        return cls(program, home) if program else None

    def run(self, *arguments: str) -> str:
        return self._run(
            [self.program, "--profile", profile_name(self.home), *arguments], f"hermes {' '.join(arguments[:2])}"
        )

    def evaluate(self, source: str) -> str:
        """Run Python source in Hermes's interpreter and return its output. Empty if that is not found or fails."""
        folders = [*_installed_in(self.home), str(Path(self.program).resolve().parent)]
        if python := shutil.which("python", path=os.pathsep.join(folders)):
            with suppress(InvalidError):
                return self._run([python, "-P", "-c", source], "python")
        return ""

    def _run(self, command: list[str], name: str) -> str:
        environment = os.environ | {"HERMES_HOME": str(self.home), "PYTHONIOENCODING": "utf-8"}
        try:
            done = subprocess.run(
                command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=SECONDS, check=False
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise InvalidError(f"cannot run {self.program}: {error}") from None
        if done.returncode:
            said = (done.stderr or done.stdout).decode(errors="replace").strip().rpartition("\n")[2]
            raise InvalidError(f"`{name}` failed: {said}")
        return done.stdout.decode(errors="replace")


def _installed_in(home: Path) -> list[str]:
    venv = find_home(home, "default") / "hermes-agent" / "venv"
    return [str(venv / "bin"), str(venv / "Scripts")]
