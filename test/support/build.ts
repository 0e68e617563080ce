import { execFile } from "node:child_process";
import { cpSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { build as bundle } from "vite";
import { packageRoot } from "../../src/package-root.js";

const PAGE = "dist/playground/page";

/**
 * The product compiled into `dir`. It starts in half the time that the
 * sources take, and work on them meanwhile does not change what is restarted.
 */
export async function build(dir: string) {
  for (const file of ["package.json", "manifest.yml"]) cpSync(join(packageRoot, file), join(dir, file));
  for (const folder of ["node_modules", "docs", "examples", "schemas"])
    symlinkSync(join(packageRoot, folder), join(dir, folder));
  const args = ["tsc", "-p", "tsconfig.build.json", "--outDir", join(dir, "dist")];
  await promisify(execFile)("npx", args, { cwd: packageRoot });
  // The browser tests build the page when they need it.
  symlinkSync(join(packageRoot, PAGE), join(dir, PAGE));
  return dir;
}

/** The tests' MCP server as one file. It is started hundreds of times, and so takes half the time. */
export async function bundleMcpServer(outDir: string) {
  const file = "mcp-server.mjs";
  await bundle({
    configFile: false,
    root: packageRoot,
    logLevel: "error",
    ssr: { noExternal: true },
    build: { ssr: `test/support/${file}`, outDir, rolldownOptions: { output: { entryFileNames: file } } },
  });
  return join(outDir, file);
}
