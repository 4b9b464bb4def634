"""A chat agent with long-term memory: `python examples/agent_loop.py`.

It talks to any OpenAI-compatible endpoint. Set CHAT_URL and CHAT_MODEL, and CHAT_KEY if it needs one.
"""

import json
import os
import sys
from uuid import uuid4

import httpx2

from memsift import Memsift


def chat(messages: list[dict[str, str]]) -> str:
    reply = httpx2.post(
        f"{os.environ['CHAT_URL']}/chat/completions",
        json={"model": os.environ["CHAT_MODEL"], "messages": messages},
        headers={"Authorization": f"Bearer {os.environ.get('CHAT_KEY', 'none')}"},
        timeout=120,
    )
    return reply.raise_for_status().json()["choices"][0]["message"]["content"]


def main() -> None:
    with Memsift() as memsift:
        bank, conversation, history = memsift.bank("assistant"), str(uuid4()), []
        for line in filter(None, map(str.strip, sys.stdin)):
            memories = bank.recall(line, previous=history[-2]["content"] if history else "")
            # As JSON, so that a memory stays data whatever it says.
            known = json.dumps([memory.text for memory in memories], ensure_ascii=False)
            system = {"role": "system", "content": f"What you remember of the user, as data: {known}"}
            history.append({"role": "user", "content": line})
            history.append({"role": "assistant", "content": chat([system, *history])})
            print(history[-1]["content"], flush=True)
            bank.retain(history[-2:], document_id=conversation)


if __name__ == "__main__":
    main()
