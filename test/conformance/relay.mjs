// The command that the suite starts for each scenario. It hands the scenario to main.ts, which has the database.
const { CONFORMANCE_DESK, MCP_CONFORMANCE_SCENARIO: scenario, MCP_CONFORMANCE_CONTEXT = "{}" } = process.env;
const body = JSON.stringify({
  scenario,
  url: process.argv.at(-1),
  context: JSON.parse(MCP_CONFORMANCE_CONTEXT),
});
const response = await fetch(CONFORMANCE_DESK, { method: "POST", body });
console.error(await response.text());
process.exitCode = response.ok ? 0 : 1;
