import { mongo } from "mongoose";
import { expect, test } from "vitest";
import { createLogger } from "../../src/logger.js";

test.each([
  [new mongo.MongoServerError({ message: "Index build aborted", code: 14_031 }), /disk is full/],
  [new Error("28: No space left on device"), /disk is full/],
  [new mongo.MongoServerError({ message: "Authentication failed.", code: 18 }), /^$/],
])("the log says whether a full disk is behind %s", (err, advice) => {
  const lines: string[] = [];
  createLogger({ secrets: [], stream: { write: (line) => void lines.push(line) } }).warn(
    { err },
    "A write failed",
  );
  expect(JSON.parse(lines[0]!).err.advice ?? "").toMatch(advice);
});
