import { createHash } from "node:crypto";
import { ROOT_CONTEXT, SpanKind, SpanStatusCode, trace, TraceFlags } from "@opentelemetry/api";
import { parseKeyPairsIntoRecord } from "@opentelemetry/core";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { resourceFromAttributes } from "@opentelemetry/resources";
import { BasicTracerProvider, BatchSpanProcessor } from "@opentelemetry/sdk-trace-base";
import type { Engine } from "../../engine/engine.js";
import type { Event } from "../../engine/rules/events.js";
import type { RunState } from "../../engine/rules/state.js";
import type { Env } from "../project/variables.js";
import { version } from "../version.js";
import { type SpanFacts, spanOf } from "./spans.js";
import type { Tracing } from "./tracing.js";

const idOf = (key: string, length: number): string =>
  createHash("sha256").update(key).digest("hex").slice(0, length);

/**
 * A run outlives processes, so no span is held open: each is written whole by the process that commits
 * its end. Ids are derived from the run's, which joins the spans of all processes into one trace.
 */
export function exportSpans(engine: Engine, url: string, env: Env): Tracing {
  let ids = { traceId: "", spanId: "" };
  const headers = parseKeyPairsIntoRecord(
    env.OTEL_EXPORTER_OTLP_TRACES_HEADERS ?? env.OTEL_EXPORTER_OTLP_HEADERS,
  );
  const provider = new BasicTracerProvider({
    resource: resourceFromAttributes({
      "service.name": "threadrun",
      "service.version": version,
      ...parseKeyPairsIntoRecord(env.OTEL_RESOURCE_ATTRIBUTES),
      ...(env.OTEL_SERVICE_NAME && { "service.name": env.OTEL_SERVICE_NAME }),
    }),
    idGenerator: { generateTraceId: () => ids.traceId, generateSpanId: () => ids.spanId },
    spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter({ url, headers, timeoutMillis: 5000 }))],
  });
  const tracer = provider.getTracer("threadrun", version);

  function write(
    run: string,
    { key, parent, name, isRemote, startedAt, endedAt, attributes, error }: SpanFacts,
  ): void {
    ids = { traceId: idOf(run, 32), spanId: idOf(`${run}/${key}`, 16) };
    const context = parent
      ? trace.setSpanContext(ROOT_CONTEXT, {
          traceId: ids.traceId,
          spanId: idOf(`${run}/${parent}`, 16),
          traceFlags: TraceFlags.SAMPLED,
        })
      : ROOT_CONTEXT;
    const kind = isRemote ? SpanKind.CLIENT : SpanKind.INTERNAL;
    const span = tracer.startSpan(name, { kind, startTime: new Date(startedAt), attributes }, context);
    if (error) span.setAttribute("error.type", error).setStatus({ code: SpanStatusCode.ERROR });
    span.end(new Date(endedAt));
  }

  engine.events.on("committed", (state: RunState, events: Event[]) => {
    for (const event of events) {
      const facts = spanOf(state, event, engine.config);
      if (facts) write(state.id, facts);
    }
  });
  return {
    close: () =>
      provider
        .shutdown()
        .catch((error: unknown) => engine.logger.warn({ err: error }, "The last spans were not delivered")),
  };
}
