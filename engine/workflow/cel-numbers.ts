// How JSON's numbers behave in CEL: a double, an int where it is whole and long, else a long decimal.
import type { Environment } from "@marcbachmann/cel-js";
import { compare, LongDecimal, looksWhole, type Numeric } from "./numbers.js";

type Operation = <Kind extends number | bigint>(a: Kind, b: Kind) => number | bigint;

const arithmetic: Record<string, Operation> = {
  "+": (a, b) => (a as number) + (b as number),
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / b,
  "%": (a, b) => a % b,
};

const orders: Record<string, (order: number) => boolean> = {
  "<": (order) => order < 0,
  "<=": (order) => order <= 0,
  ">": (order) => order > 0,
  ">=": (order) => order >= 0,
};

/** Some programs print every double with 17 digits, 0.1 as 0.10000000000000001. That loses nothing as a double. */
function doubleOf(value: Numeric): number {
  const double = Number(value);
  if (!(value instanceof LongDecimal)) return double;
  if (Number.isFinite(double) && compare(value, new LongDecimal(double.toPrecision(17))) === 0) return double;
  throw new Error(`arithmetic would round ${value.text.slice(0, 40)}; to allow that, put it in double(…)`);
}

const isExactlyWhole = (value: Numeric): value is number | bigint =>
  typeof value === "bigint" || Number.isSafeInteger(value);

/** Whole numbers give an exact result, however long. A fraction makes it floating-point arithmetic. */
function calculate(sign: string, apply: Operation, a: Numeric, b: Numeric): number | bigint {
  const double = apply(doubleOf(a), doubleOf(b));
  if (!isExactlyWhole(a) || !isExactlyWhole(b) || Number(b) === 0) return double;
  if (sign === "/" && BigInt(a) % BigInt(b) !== 0n) return double;
  const exact = apply(BigInt(a), BigInt(b));
  return Number.isSafeInteger(Number(exact)) ? Number(exact) : exact;
}

export function registerNumbers(cel: Environment): void {
  cel.registerType("decimal", LongDecimal);
  const withDecimal = ["double", "int"].flatMap((other) => [
    ["decimal", other],
    [other, "decimal"],
  ]);
  withDecimal.push(["decimal", "decimal"]);
  // JSON has one kind of number, and CEL reads it as a double, which it will not mix with the int `1`.
  for (const [sign, apply] of Object.entries(arithmetic)) {
    const pairs = [
      ["double", "int"],
      ["int", "double"],
      ...withDecimal,
      ...(sign === "%" ? [["double", "double"]] : []),
    ];
    for (const [left, right] of pairs)
      cel.registerOperator(`${left} ${sign} ${right}: dyn`, (a: Numeric, b: Numeric) =>
        calculate(sign, apply, a, b),
      );
  }
  for (const [sign, holds] of Object.entries(orders)) {
    for (const [left, right] of withDecimal)
      cel.registerOperator(`${left} ${sign} ${right}`, (a: Numeric, b: Numeric) => holds(compare(a, b)));
  }
  for (const pair of ["double == int", "decimal == int", "decimal == double", "decimal == decimal"])
    cel.registerOperator(
      pair,
      (a: Numeric, b: Numeric) => !Number.isNaN(Number(a) + Number(b)) && compare(a, b) === 0,
    );
  cel.registerFunction("string(decimal): string", String);
  cel.registerFunction("double(decimal): double", Number);
  cel.registerFunction("int(decimal): int", (value: LongDecimal) => {
    const [, whole] = /^(-?\d{1,19})\.\d+$/.exec(value.text) ?? [];
    return BigInt(whole ?? Math.trunc(doubleOf(value)));
  });
}

/** A number that an expression gives, as JSON holds it. */
export function resultOf(value: Numeric): Numeric {
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : value;
  if (value instanceof LongDecimal) return value;
  if (!Number.isFinite(value)) throw new Error("its result is not a finite number");
  if (looksWhole(value))
    throw new Error(
      "its result is too large to keep exactly; to calculate with whole numbers, put them in int(…)",
    );
  return value;
}
