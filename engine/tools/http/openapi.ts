// The operations of an OpenAPI 3 or Swagger 2 document, as tools. One odd operation spoils no other.
import { uniqBy } from "es-toolkit/array";
import { once } from "es-toolkit/function";
import type { Argument, Operation } from "../../config.js";
import { stringifyJson } from "../../workflow/json-text.js";
import type { Json, JsonObject } from "../../workflow/types.js";
import { fieldsOf, isReadOnly, listOf, objectOf, resolved, selfContained } from "./openapi-schemas.js";
import { methods, namesIn, pathSchema, takesBody } from "./operations.js";
import { FORM, isJsonType } from "./request.js";

const LONGEST_DESCRIPTION = 1000;

/** These say who calls, where to, or how the request is framed, so no argument may set them. */
const ownHeaders =
  /^(accept(-encoding)?|authorization|connection|content-(type|length)|cookie|expect|host|idempotency-key|proxy-.*|transfer-encoding|upgrade)$/i;

/** By `style`, or by Swagger's `collectionFormat`. */
const separators: Record<string, string> = {
  spaceDelimited: " ",
  pipeDelimited: "|",
  ssv: " ",
  pipes: "|",
  tsv: "\t",
};

/** What the config itself sends with each request. An argument never takes its place. */
export type IsFixed = (place: "header" | "query", name: string) => boolean;

export interface Described {
  /** Unset if the document gives it no operationId. */
  name?: string;
  operation: Operation;
}

interface Parameter {
  place: Argument;
  schema: Json;
  isRequired: boolean;
}

const textOf = (value: Json | undefined): string => (typeof value === "string" ? value.trim() : "");

/** Throws if the document is of no use at all, with words that read on from "cannot be used:". */
export function describedIn(written: Json, isFixed: IsFixed): Described[] {
  const document = objectOf(written);
  if (!document.openapi && !document.swagger)
    throw new Error('it has no "openapi" or "swagger" key. Give the OpenAPI document itself.');
  return Object.entries(objectOf(document.paths)).flatMap(([address, entry]) => {
    if (!address.startsWith("/")) return [];
    const item = resolved(document, entry);
    const [path = "", query = ""] = address.replace(/#.*/, "").split("?");
    return methods.flatMap((method) => {
      if (!item[method.toLowerCase()]) return [];
      const own = objectOf(item[method.toLowerCase()]);
      const about = [`${method} ${path}.`, textOf(own.summary), textOf(own.description)].filter(Boolean);
      const whole = about.join("\n");
      const description =
        whole.length > LONGEST_DESCRIPTION ? `${whole.slice(0, LONGEST_DESCRIPTION)}…` : whole;
      const operation: Operation = {
        method,
        path,
        query,
        description,
        arguments: new Map(),
        inputSchema: () => ({ type: "object" }),
      };
      try {
        const listed = [...listOf(own.parameters), ...listOf(item.parameters)];
        Object.assign(operation, inputsOf(document, { ...own, parameters: listed }, operation, isFixed));
      } catch (error) {
        operation.problem = (error as Error).message;
      }
      return { name: textOf(own.operationId).replace(/[\s$]+/g, "_") || undefined, operation };
    });
  });
}

function inputsOf(
  document: JsonObject,
  written: JsonObject,
  { method, path }: Operation,
  isFixed: IsFixed,
): Pick<Operation, "arguments" | "body" | "inputSchema"> {
  const declared = uniqBy(
    listOf(written.parameters).map((parameter) => resolved(document, parameter)),
    (parameter) => `${textOf(parameter.in)} ${textOf(parameter.name)}`,
  );
  const inPath = namesIn(path).map((name): Parameter => {
    const found = declared.find((parameter) => parameter.in === "path" && parameter.name === name);
    return { place: { in: "path", name }, schema: pathSchema(found && schemaOf(found)), isRequired: true };
  });
  const others = declared.flatMap((parameter): Parameter | [] => {
    const [where, name] = [parameter.in, textOf(parameter.name)];
    if ((where !== "query" && where !== "header") || isFixed(where, name)) return [];
    if (where === "header" && ownHeaders.test(name)) return [];
    const place: Argument = { in: where, name, style: styleOf(document, parameter) };
    return { place, schema: schemaOf(parameter), isRequired: parameter.required === true };
  });
  const { body, parameters, isOpen } = bodyOf(document, requestBodyOf(document, written, declared), method);

  const named = new Map<string, Parameter>();
  for (const parameter of [...inPath, ...others, ...parameters]) {
    const { place, isRequired } = parameter;
    if (!named.has(place.name)) named.set(place.name, parameter);
    else {
      // As with the id in both path and body: one value serves both, unless the call gives a second.
      const second = { ...place, ...(isRequired && { defaultsTo: place.name }) };
      named.set(`${place.in === "field" ? "body" : place.in}_${place.name}`, {
        ...parameter,
        place: second,
        isRequired: false,
      });
    }
  }
  const inputSchema = (): JsonObject =>
    selfContained(document, {
      type: "object",
      properties: Object.fromEntries([...named].map(([name, { schema }]) => [name, schema])),
      required: [...named].flatMap(([name, { isRequired }]) => (isRequired ? name : [])),
      additionalProperties: isOpen,
    });
  const places = new Map([...named].map(([name, { place }]) => [name, place]));
  return { arguments: places, body, inputSchema: once(inputSchema) };
}

/** Swagger has a parameter's type and bounds on the parameter itself. */
function schemaOf(parameter: JsonObject): JsonObject {
  const { name: _name, in: _in, required: _required, collectionFormat: _format, ...own } = parameter;
  const schema = own.schema ?? objectOf(Object.values(objectOf(own.content))[0]).schema;
  if (!schema) return own.type ? own : {};
  return { ...objectOf(schema), ...(own.description && { description: own.description }) };
}

function styleOf(document: JsonObject, parameter: JsonObject): Argument["style"] {
  if (parameter.content) return "json";
  const style = textOf(parameter.style ?? parameter.collectionFormat) || (document.swagger ? "csv" : "form");
  if (style === "deepObject" || style === "multi") return undefined;
  const explodes = parameter.explode ?? style === "form";
  return explodes ? "spread" : { separator: separators[style] ?? "," };
}

/** Swagger has the body among the parameters. */
function requestBodyOf(document: JsonObject, written: JsonObject, declared: JsonObject[]): JsonObject {
  const consumed = listOf(written.consumes ?? document.consumes).map(textOf);
  const contentOf = (schema: Json, usual: string): JsonObject =>
    Object.fromEntries((consumed.length ? consumed : [usual]).map((type) => [type, { schema }]));
  const whole = declared.find((parameter) => parameter.in === "body");
  if (whole) return { ...whole, content: contentOf(whole.schema ?? {}, "application/json") };
  const fields = declared.filter((parameter) => parameter.in === "formData");
  if (fields.length === 0) return resolved(document, written.requestBody);
  const properties = Object.fromEntries(fields.map((field) => [textOf(field.name), schemaOf(field)]));
  const required = fields.flatMap((field) => (field.required === true ? textOf(field.name) : []));
  const type =
    consumed.includes("multipart/form-data") && !consumed.includes(FORM) ? "multipart/form-data" : FORM;
  return { content: { [type]: { schema: { properties, required } } } };
}

function bodyOf(
  document: JsonObject,
  { content, required }: JsonObject,
  method: string,
): { body?: Operation["body"]; parameters: Parameter[]; isOpen: boolean } {
  const types = Object.keys(objectOf(content));
  if (types.length === 0 || (!takesBody(method) && method !== "DELETE"))
    return { parameters: [], isOpen: false };
  const isAny = (type: string): boolean => /^(\*|application)\/\*/.test(type);
  const chosen =
    types.find((type) => type === "application/json") ??
    types.find((type) => isJsonType(type) || isAny(type)) ??
    types.find((type) => type.startsWith(FORM)) ??
    types.find((type) => !type.startsWith("multipart/"));
  if (!chosen) throw new Error("it takes a multipart body, which cannot be sent. Use another operation.");
  const type = isAny(chosen) ? "application/json" : chosen;
  const isRequired = required === true;
  const isText = !isJsonType(type) && !type.startsWith(FORM);
  const schema = isText ? { type: "string" } : (objectOf(objectOf(content)[chosen]).schema ?? {});
  const fields = fieldsOf(document, schema);
  if (!fields) {
    const parameter: Parameter = { place: { in: "body", name: "body" }, schema, isRequired };
    return { body: { type, isRequired }, parameters: [parameter], isOpen: false };
  }
  const parameters = [...fields.properties].map(([name, schemas]): Parameter => {
    const [first = {}, ...more] = uniqBy(schemas, (each) => stringifyJson(each));
    return {
      place: { in: "field", name },
      schema: more.length > 0 ? { anyOf: [first, ...more] } : first,
      isRequired: fields.required.has(name) && !isReadOnly(document, first),
    };
  });
  return { body: { type, isRequired }, parameters, isOpen: fields.isOpen || parameters.length === 0 };
}
