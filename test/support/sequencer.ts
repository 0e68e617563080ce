import { readFileSync } from "node:fs";
import { sortBy } from "es-toolkit/array";
import { BaseSequencer, type TestSpecification } from "vitest/node";

const isSlow = ({ moduleId }: TestSpecification) =>
  /support\/(product|process|mcp|database)\.js|\.property\.test/.test(
    moduleId + readFileSync(moduleId, "utf8"),
  );

/** A short file can take half a minute, so the quick ones go last and no worker ends long after the others. */
export class SlowFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    return sortBy(await super.sort(files), [(file) => !isSlow(file)]);
  }
}
