import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { stepServer } from "./step-server.js";

serveStdio(() => stepServer());
