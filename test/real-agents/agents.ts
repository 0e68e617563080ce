// How each real agent is set up, and how its vendor's API says what a script wants said.
import { join } from "node:path";
import type { Files } from "../support/folder.js";

export type Move = { run: string } | { write: string; content: string } | { say: string };

export interface Agent {
  command: string[];
  env(model: string): Record<string, string>;
  home(model: string): Files;
  /** Whether a request is for the agent's next move, and not for a title or a count. */
  wantsMove(path: string, body: any): boolean;
  events(move: Move, id: string): object[];
}

const bin = (name: string) => join(import.meta.dirname, "node_modules/.bin", name);

const gemini: Agent = {
  command: [bin("gemini"), "--acp", "--model", "gemini-2.5-pro"],
  env: (model) => ({ GEMINI_API_KEY: "made-up", GOOGLE_GEMINI_BASE_URL: model }),
  home: () => ({
    ".gemini/settings.json": JSON.stringify({
      general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
      privacy: { usageStatisticsEnabled: false },
      telemetry: { enabled: false },
      security: { auth: { selectedType: "gemini-api-key" }, folderTrust: { enabled: false } },
    }),
  }),
  wantsMove: (path) => path.includes(":streamGenerateContent"),
  events(move) {
    const part =
      "say" in move
        ? { text: move.say }
        : "run" in move
          ? { functionCall: { name: "run_shell_command", args: { command: move.run } } }
          : { functionCall: { name: "write_file", args: { file_path: move.write, content: move.content } } };
    return [
      {
        candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }],
        usageMetadata: { promptTokenCount: 100, candidatesTokenCount: 10, totalTokenCount: 110 },
      },
    ];
  },
};

const codex: Agent = {
  command: [process.env.CODEX_NODE ?? "node", bin("codex-acp")],
  env: () => ({ SCRIPTED_KEY: "made-up", INITIAL_AGENT_MODE: "read-only", NO_BROWSER: "1" }),
  home: (model) => ({
    ".codex/config.toml": `
      model = "scripted"
      model_provider = "scripted"
      check_for_update_on_startup = false
      analytics.enabled = false
      feedback.enabled = false
      otel.exporter = "none"
      otel.metrics_exporter = "none"
      [model_providers.scripted]
      name = "scripted"
      base_url = "${model}/v1"
      env_key = "SCRIPTED_KEY"
      wire_api = "responses"`,
  }),
  wantsMove: (path, body) => path.endsWith("/responses") && body.tools?.length > 0 && !body.text?.format,
  events(move, id) {
    const call = (args: object) => ({
      type: "function_call",
      call_id: id,
      name: "exec_command",
      arguments: JSON.stringify(args),
    });
    const patch = (file: string, content: string) =>
      `*** Begin Patch\n*** Add File: ${file}\n${content.trimEnd().replace(/^/gm, "+")}\n*** End Patch`;
    const item =
      "say" in move
        ? { type: "message", id, role: "assistant", content: [{ type: "output_text", text: move.say }] }
        : "run" in move
          ? // Codex asks only for what leaves its sandbox, and it is the model that says so.
            call({
              cmd: move.run,
              login: false,
              sandbox_permissions: "require_escalated",
              justification: "It writes.",
            })
          : call({ cmd: `apply_patch <<'EOF'\n${patch(move.write, move.content)}\nEOF` });
    const text =
      "say" in move
        ? [
            { type: "response.output_item.added", item: { ...item, content: [] } },
            { type: "response.output_text.delta", item_id: id, delta: move.say },
          ]
        : [];
    return [
      { type: "response.created", response: { id } },
      ...text,
      { type: "response.output_item.done", item },
      {
        type: "response.completed",
        response: { id, usage: { input_tokens: 100, output_tokens: 10, total_tokens: 110 } },
      },
    ];
  },
};

export const agents = { gemini, codex };
