// Numbers that a double would change. A whole one is a bigint, and any other keeps its text.
import { compareNumber, splitNumber } from "lossless-json";

/** A number with more digits, or a larger exponent, than a double holds. */
export class LongDecimal {
  constructor(readonly text: string) {}

  toString(): string {
    return this.text;
  }

  /** Fails as a bigint does, where it would otherwise be written as an object. */
  toJSON(): never {
    throw new TypeError("A long decimal must be written with stringifyJson.");
  }
}

export type LongNumber = bigint | LongDecimal;
export type Numeric = number | LongNumber;

export const isLong = (value: unknown): value is LongNumber =>
  typeof value === "bigint" || value instanceof LongDecimal;

export const isNumeric = (value: unknown): value is Numeric => typeof value === "number" || isLong(value);

/** Making a bigint takes more than linear time, so a longer whole number stays as its text. */
const wholeNumber = /^-?\d{1,200}$/;

/** Whether a double is written like a whole number whose last digits it does not hold. */
export const looksWhole = (double: number): boolean =>
  Math.abs(double) > Number.MAX_SAFE_INTEGER && Math.abs(double) < 1e21;

/** The value of a JSON number. What it gives is read back the same from its own text. */
export function numberFrom(text: string): Numeric {
  const double = Number(text);
  if (wholeNumber.test(text)) return Number.isSafeInteger(double) ? double : BigInt(text);
  const shortest = String(double);
  const isKept =
    shortest === text || (Number.isFinite(double) && compare(double, new LongDecimal(text)) === 0);
  if (!isKept) return new LongDecimal(text);
  return looksWhole(double) ? BigInt(shortest) : double;
}

/** The value of a decimal number as people write it, such as +5, 007 or .5. */
export function numberSpelt(text: string): Numeric | undefined {
  const [, sign, whole, fraction, exponent = ""] = /^([+-]?)(\d*)(?:\.(\d*))?(e[+-]?\d+)?$/i.exec(text) ?? [];
  if (!whole && !fraction) return undefined;
  const digits = whole?.replace(/^0+/, "") || "0";
  return numberFrom(`${sign === "-" ? "-" : ""}${digits}${fraction ? `.${fraction}` : ""}${exponent}`);
}

/** Below zero, zero or above it, by the digits that each is written with. */
export function compare(one: Numeric, other: Numeric): number {
  const doubles = Number(one) - Number(other);
  return doubles || compareNumber(String(one), String(other));
}

export function isWhole(value: Numeric): boolean {
  if (!(value instanceof LongDecimal)) return typeof value === "bigint" || Number.isInteger(value);
  const { digits, exponent } = splitNumber(value.text);
  return digits.length <= exponent + 1;
}
