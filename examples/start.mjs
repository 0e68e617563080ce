// What `npm start` runs: Threadrun, beside the HR API. Threadrun starts MCP servers by itself, but no HTTP API.
await import("./servers/hr.mjs");
await import("../dist/src/bin.js");
