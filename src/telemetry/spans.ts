// Spans by OpenTelemetry's GenAI conventions. They hold names and numbers, never prompts, arguments or results.
import type { Attributes } from "@opentelemetry/api";
import { type Config, environmentNamed, type ModelConfig } from "../../engine/config.js";
import type { Event } from "../../engine/rules/events.js";
import { known } from "../../engine/rules/lookup.js";
import type { Call, RunState, Step } from "../../engine/rules/state.js";

export interface SpanFacts {
  /** Unique within the run. */
  key: string;
  parent?: string;
  name: string;
  isRemote?: boolean;
  startedAt: number;
  endedAt: number;
  attributes: Attributes;
  error?: string;
}

const root = "run";

const providerNames: Record<ModelConfig["provider"], string> = {
  anthropic: "anthropic",
  openai: "openai",
  google: "gcp.gemini",
  bedrock: "aws.bedrock",
  vertex: "gcp.vertex_ai",
  azure: "azure.ai.openai",
  "openai-compatible": "openai",
};

/** The span that this event ends, if any. */
export function spanOf(state: RunState, event: Event, config: Config): SpanFacts | undefined {
  switch (event.type) {
    case "run_finished":
      return runSpan(state);
    case "session_step_ended":
      return stepSpan(state, known(state.steps, event.step), config);
    case "call_ended":
    case "call_abandoned":
      return callSpan(state, known(state.calls, event.call));
    default:
      return undefined;
  }
}

function runSpan(state: RunState): SpanFacts {
  return {
    key: root,
    name: `invoke_workflow ${state.workflow.name}`,
    startedAt: state.startedAt,
    endedAt: state.finishedAt ?? state.updatedAt,
    attributes: {
      "gen_ai.operation.name": "invoke_workflow",
      "gen_ai.workflow.name": state.workflow.name,
      "threadrun.run.id": state.id,
      "threadrun.run.outcome": state.outcome,
      "threadrun.run.test": state.test !== undefined,
      "threadrun.workflow.version": state.version ?? undefined,
    },
    error: state.outcome === "failed" || state.outcome === "timed_out" ? state.outcome : undefined,
  };
}

function stepSpan(state: RunState, step: Step, config: Config): SpanFacts {
  const model = environmentNamed(config, state.environment.name)?.models[step.model];
  return {
    key: `step/${step.id}`,
    parent: root,
    name: model ? `chat ${model.model}` : "chat",
    isRemote: true,
    startedAt: step.startedAt,
    endedAt: step.finishedAt ?? state.updatedAt,
    attributes: {
      "gen_ai.operation.name": "chat",
      "gen_ai.provider.name": model && providerNames[model.provider],
      "gen_ai.request.model": model?.model,
      "gen_ai.conversation.id": `${state.id}/${step.session}`,
      "gen_ai.agent.name": step.agent,
      "gen_ai.response.finish_reasons": step.finishReason === undefined ? undefined : [step.finishReason],
      "gen_ai.usage.input_tokens": step.usage?.inputTokens,
      "gen_ai.usage.output_tokens": step.usage?.outputTokens,
      "gen_ai.usage.cache_read.input_tokens": step.usage?.cachedTokens,
      "threadrun.usage.estimated": step.isEstimated,
      "threadrun.run.id": state.id,
      "threadrun.task.id": step.task,
    },
    error: step.error === undefined ? undefined : "model_error",
  };
}

function callSpan(state: RunState, call: Call): SpanFacts | undefined {
  if (call.startedAt === undefined || call.isMocked) return undefined;
  return {
    key: `call/${call.id}`,
    parent: root,
    name: `execute_tool ${call.tool}`,
    startedAt: call.startedAt,
    endedAt: call.finishedAt ?? state.updatedAt,
    attributes: {
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.tool.name": call.tool,
      "gen_ai.tool.call.id": call.id,
      "gen_ai.tool.type": "extension",
      "threadrun.tool.risk": call.risk,
      "threadrun.tool.attempts": call.attempt,
      "threadrun.tool.verified": call.isVerified,
      "threadrun.run.id": state.id,
      "threadrun.task.id": call.task,
    },
    error: call.status === "succeeded" ? undefined : call.status,
  };
}
