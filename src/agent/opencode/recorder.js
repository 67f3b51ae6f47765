// Records what OpenCode does not print: subagents' work, tools as they start, and waits to retry.

import { appendFileSync } from "node:fs";

const file = `${process.env.HOME}/opencode-events.jsonl`;
const started = new Set();

function isWorthKeeping({ type, properties: { part } = {} }) {
  if (type !== "message.part.updated") return ["session.created", "session.status"].includes(type);
  // A running tool is sent again with each line of its output.
  if (part.state?.status === "running") return !started.has(part.id) && started.add(part.id);
  return part.state?.status !== "pending";
}

export const Recorder = async () => ({
  event: async ({ event }) => {
    try {
      if (isWorthKeeping(event)) appendFileSync(file, `${JSON.stringify({ ...event, at: Date.now() })}\n`);
    } catch {
      // A lost record must not cost the trial.
    }
  },
});
