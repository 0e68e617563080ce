// A condition in words, for people who do not read CEL. The words say exactly what it does, or there are none.
import type { ASTNode } from "@marcbachmann/cel-js";
import { referenceAt } from "./cel.js";
import { conditionOf } from "./expression.js";
import { stringifyJson } from "./json-text.js";

const relations: Record<string, string> = {
  "==": "is",
  "!=": "is not",
  "<": "is below",
  "<=": "is at most",
  ">": "is above",
  ">=": "is at least",
};

const methods = new Map([
  ["contains", ["contains", "does not contain"]],
  ["startsWith", ["starts with", "does not start with"]],
  ["endsWith", ["ends with", "does not end with"]],
]);

/** A result's fields and a call's arguments go by their bare names, as on the card around them. */
const subjects = ["output", "args"];
const roots = ["inputs", "vars", "run", "tasks"];

/** Undefined if a part is. */
const joined = (parts: (string | undefined)[], separator = " "): string | undefined =>
  parts.includes(undefined) ? undefined : parts.join(separator);

function valueOf(node: ASTNode | undefined): string | undefined {
  if (node?.op === "value") {
    const { args: value } = node;
    if (typeof value === "string") return stringifyJson(value);
    return ["number", "bigint", "boolean"].includes(typeof value) ? `${value as number}` : undefined;
  }
  if (node?.op === "call" && node.args[0] === "size")
    return joined(["the size of", valueOf(node.args[1][0])]);
  const path = node && referenceAt(node);
  if (!path?.every((key) => /^[A-Za-z_][\w-]*$/.test(key))) return undefined;
  const [variable, first] = path;
  if (roots.includes(variable)) return path.join(".");
  if (!subjects.includes(variable)) return `the list's ${path.join(".")}`;
  // Bare, such a name could be taken for something else.
  const isClear = first !== undefined && ![...roots, "true", "false"].includes(first);
  return path.slice(isClear ? 1 : 0).join(".");
}

function statementOf(node: ASTNode, isNegated = false): string | undefined {
  const is = isNegated ? "is not" : "is";
  switch (node.op) {
    case "!_":
      return statementOf(node.args, !isNegated);
    case "&&":
    case "||": {
      const sides = node.args.map((side) => {
        const words = statementOf(side);
        return words && (side.op === "&&" || side.op === "||") && side.op !== node.op ? `(${words})` : words;
      });
      return isNegated ? undefined : joined(sides, node.op === "&&" ? " and " : " or ");
    }
    case "in": {
      const [value, list] = node.args;
      if (list.op !== "list") return joined([valueOf(value), is, "in", valueOf(list)]);
      return joined([valueOf(value), is, "one of", joined(list.args.map(valueOf), ", ") || undefined]);
    }
    case "call":
      return node.args[0] === "has" ? joined([valueOf(node.args[1][0]), is, "set"]) : undefined;
    case "rcall": {
      const [method, receiver, [argument]] = node.args;
      return joined([valueOf(receiver), methods.get(method)?.[Number(isNegated)], valueOf(argument)]);
    }
    case ".":
    case "id":
      return joined([valueOf(node), "is", String(!isNegated)]);
    default: {
      const relation = isNegated ? undefined : relations[node.op];
      const [left, right] = relation ? (node.args as ASTNode[]) : [];
      return joined([valueOf(left), relation, valueOf(right)]);
    }
  }
}

/** `args.amount <= 5` gives "amount is at most 5". */
export const conditionInWords = (condition: string): string | undefined =>
  statementOf(conditionOf(condition).tree);

export const readableCondition = (condition: string): string => conditionInWords(condition) ?? condition;
