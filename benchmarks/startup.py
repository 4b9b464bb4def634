"""A hook, `memsift recall` and MCP's `initialize`, beside a bare interpreter: python -m benchmarks.startup"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from uuid import uuid4

import psutil

from benchmarks.server import memsift

ROUNDS = 15
PROGRAM = [sys.executable, "-m", "memsift"]
INITIALIZE = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "startup", "version": "1"}},
}


def to_exit(command, environment, stdin=None):
    """Seconds on the clock and of CPU time."""
    began, before = time.perf_counter(), os.times()
    subprocess.run(command, env=environment, input=stdin, stdout=subprocess.DEVNULL, check=True)
    after = os.times()
    used = after.children_user + after.children_system - before.children_user - before.children_system
    return time.perf_counter() - began, used


def to_prompt(agent_home, environment):
    """A new session's first prompt, which recalls a memory. The events around it are not timed."""
    hook = [sys.executable, "-P", "-m", "memsift.agents.hook", "claude-code", agent_home]
    event = {"session_id": str(uuid4()), "cwd": str(Path.cwd()), "prompt": "Where is the office?"}
    times = {
        name: to_exit(hook, environment, json.dumps(event | {"hook_event_name": name}).encode())
        for name in ("SessionStart", "UserPromptSubmit", "Stop")
    }
    time.sleep(0.5)  # The server reads the turn.
    return times["UserPromptSubmit"]


def to_initialize(environment):
    began = time.perf_counter()
    with psutil.Popen([*PROGRAM, "mcp"], env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(json.dumps(INITIALIZE).encode() + b"\n")
        process.stdin.flush()
        assert "result" in json.loads(process.stdout.readline())
        used = process.cpu_times()
        return time.perf_counter() - began, used.user + used.system


def main():
    with tempfile.TemporaryDirectory() as scratch, memsift(home=(home := Path(scratch, "served"))):
        # An installed program has its bytecode.
        inherited = {
            name: value for name, value in os.environ.items() if name not in ("MEMSIFT_URL", "PYTHONDONTWRITEBYTECODE")
        }
        served, alone = (inherited | {"MEMSIFT_HOME": str(each)} for each in (home, Path(scratch, "alone")))
        to_exit([*PROGRAM, "remember", "The office is in Porto."], served)
        to_exit([*PROGRAM, "claude-code", "install", "--yes", "--agent-home", agent := f"{scratch}/agent"], served)
        measures = {
            "A bare interpreter": lambda: to_exit([sys.executable, "-c", ""], served),
            "A prompt hook": lambda: to_prompt(agent, served),
            "`memsift recall`": lambda: to_exit([*PROGRAM, "recall", "Where is the office?"], served),
            "`initialize`, with a server": lambda: to_initialize(served),
            "`initialize`, with none": lambda: to_initialize(alone),
        }
        _warm_up, *rounds = [{name: measure() for name, measure in measures.items()} for _ in range(ROUNDS + 1)]
    print(f"| Median of {ROUNDS} | Elapsed | CPU time |\n| --- | ---: | ---: |")
    for name in measures:
        elapsed, used = (median(each[name][column] for each in rounds) for column in (0, 1))
        print(f"| {name} | {elapsed * 1000:.0f} ms | {used * 1000:.0f} ms |")


if __name__ == "__main__":
    main()
