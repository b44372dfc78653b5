// An AI SDK agent that knows nothing of compactd. It takes a request on standard input, and saves its session.
import { execSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { text } from "node:stream/consumers";

import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

const provider = createOpenAICompatible({ name: "gateway", baseURL: process.env.OPENAI_BASE_URL, includeUsage: true });

const tools = {
  shell: tool({
    description: "Runs a shell command.",
    inputSchema: z.object({ command: z.string() }),
    execute: ({ command }) => execSync(command, { encoding: "utf8" }),
  }),
  load_skill: tool({
    description: "Loads a skill's instructions.",
    inputSchema: z.object({ name: z.string() }),
    execute: ({ name }) => readFileSync(`.agents/skills/${name}/SKILL.md`, "utf8"),
  }),
  write_todos: tool({
    description: "Replaces the todo list.",
    inputSchema: z.object({ todos: z.array(z.object({ content: z.string(), status: z.string() })) }),
    execute: ({ todos }) => `The list has ${todos.length} todos.`,
  }),
};

const messages = existsSync("session.json") ? JSON.parse(readFileSync("session.json", "utf8")) : [];
messages.push({ role: "user", content: await text(process.stdin) });
const result = streamText({
  model: provider("gpt-4.1"),
  instructions: readFileSync("AGENTS.md", "utf8"),
  messages,
  tools,
  stopWhen: stepCountIs(100),
});
console.log(await result.text);
writeFileSync("session.json", JSON.stringify([...messages, ...(await result.responseMessages)]));
