"""A model on loopback that speaks each agent's API, says "Noted.", and records what it is sent."""

import json

from tests.hermes.plugin.stand_ins import Model as ChatModel


class Model(ChatModel):
    def __call__(self, method, path, body, headers):
        stream = {"/v1/messages": self._messages, "/v1/responses": self._responses}.get(path.partition("?")[0])
        if stream is None or method != "POST":
            return super().__call__(method, path, body, headers)
        request, call = json.loads(body), None
        if request.get("tools"):  # The others ask for titles and summaries.
            self.requests.append(request)
            call = self.calls.pop(0) if self.calls else None
        events = (f"event: {kind}\ndata: {json.dumps({'type': kind, **event})}\n\n" for kind, event in stream(call))
        return 200, "text/event-stream", "".join(events).encode()

    @property
    def sent(self):
        """The whole of the last request, as text."""
        return json.dumps(self.requests[-1], ensure_ascii=False)

    def _messages(self, call):
        usage, name = {"input_tokens": 1, "output_tokens": 1}, f"id{len(self.requests)}"
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Noted."}
        if call:
            block = {"type": "tool_use", "id": name, "name": call[0], "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
        yield (
            "message_start",
            {"message": {"id": name, "role": "assistant", "model": "mock", "content": [], "usage": usage}},
        )
        yield "content_block_start", {"index": 0, "content_block": block}
        yield "content_block_delta", {"index": 0, "delta": delta}
        yield "content_block_stop", {"index": 0}
        yield "message_delta", {"delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage}
        yield "message_stop", {}

    def _responses(self, call):
        name, usage = f"id{len(self.requests)}", {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Noted."}]}
        if call:
            item = {"type": "function_call", "call_id": name, "name": call[0], "arguments": json.dumps(call[1])}
            item["namespace"] = "mcp__memsift"
        yield "response.created", {"response": {"id": name}}
        yield "response.output_item.done", {"item": item | {"id": name}}
        yield "response.completed", {"response": {"id": name, "usage": usage}}
