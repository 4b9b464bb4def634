// Translates OpenClaw's events for memsift's hook, which makes every other decision.

import { execFile } from "node:child_process";

const TIMEOUT_MS = 14_000;
const MOST_SESSIONS = 1000;
// OpenClaw's own terminal and web page, where the sender is whoever runs it.
const OWN_CHANNELS = new Set(["webchat", "cli", "tui"]);

function isFromPerson(ctx) {
  const origin = ctx.inputProvenance?.kind ?? "external_user";
  const isSubagent = ctx.sessionKey?.includes(":subagent:");
  return origin === "external_user" && (ctx.trigger ?? "user") === "user" && !isSubagent;
}

function ownerOf({ senderId, channel }) {
  return senderId && !OWN_CHANNELS.has(channel) ? String(senderId) : "";
}

function lastReply(messages) {
  const turn = messages.slice(messages.findLastIndex((message) => message.role === "user") + 1);
  const content = turn.findLast((message) => message.role === "assistant")?.content ?? [];
  const texts = typeof content === "string" ? [content] : content.map((block) => block.text ?? "");
  const reply = texts.join("\n").trim();
  return reply === "NO_REPLY" ? "" : reply;
}

export default {
  id: "memsift",
  name: "memsift",
  description: "Long-term memory that stays clean.",

  register(api) {
    // The person's turn that is running in each session. A retry builds its prompt again, and must not store it again.
    const turns = new Map();

    function runHook(ctx, name, fields) {
      const [program, ...args] = api.pluginConfig.command;
      const event = { hook_event_name: name, session_id: ctx.sessionId ?? ctx.sessionKey, user_id: ownerOf(ctx) };
      return new Promise((resolve) => {
        const child = execFile(program, args, { timeout: TIMEOUT_MS, windowsHide: true }, (_, output) => {
          try {
            resolve(JSON.parse(output).hookSpecificOutput.additionalContext);
          } catch {
            resolve(undefined);
          }
        });
        child.stdin.on("error", () => {});
        child.stdin.end(JSON.stringify({ ...event, cwd: ctx.workspaceDir, ...fields }));
      });
    }

    // OpenClaw builds the system prompt anew for each turn, so the standing rules are fetched each time.
    async function contextFor(event, ctx) {
      const rules = await runHook(ctx, "SessionStart", {});
      const memories = await runHook(ctx, "UserPromptSubmit", { prompt: event.currentUserMessage ?? event.prompt });
      return { appendSystemContext: rules, prependContext: memories };
    }

    api.on(
      "before_prompt_build",
      (event, ctx) => {
        if (!isFromPerson(ctx)) return undefined;
        const id = event.currentUserMessageId ?? ctx.runId ?? Symbol();
        if (turns.get(ctx.sessionKey)?.id !== id) {
          turns.delete(ctx.sessionKey);
          turns.set(ctx.sessionKey, { id, ctx, context: contextFor(event, ctx) });
          if (turns.size > MOST_SESSIONS) turns.delete(turns.keys().next().value);
        }
        return turns.get(ctx.sessionKey).context;
      },
      { timeoutMs: 2 * TIMEOUT_MS },
    );

    api.on("agent_end", async (event, ctx) => {
      const turn = turns.get(ctx.sessionKey);
      if (!turn || turn.ctx.runId !== ctx.runId) return;
      await runHook(turn.ctx, "Stop", { last_assistant_message: lastReply(event.messages) });
    });

    // The MCP tools reach the whole bank, so they are not for other people in a chat.
    api.on("before_tool_call", (event, { requester }) => {
      if (event.toolName.startsWith("memsift__") && requester && ownerOf(requester) && !requester.senderIsOwner) {
        return { block: true, blockReason: "Only the owner may use memsift's tools." };
      }
    });
  },
};
