/** `server.tool`: the server's name ends at the first dot. */
export function splitTool(tool: string): { server: string; name: string } {
  const dot = tool.indexOf(".");
  return { server: tool.slice(0, Math.max(dot, 0)), name: tool.slice(dot + 1) };
}

/** The name under which a model is offered the tool. */
export function offeredName(tool: string): string {
  const { server, name } = splitTool(tool);
  return `${server}__${name}`.replace(/[^\w-]/g, "_");
}

/** `ops.*` stands for every tool of that server. */
export const isWildcard = (tool: string): boolean => splitTool(tool).name === "*";

export const wildcardFor = (tool: string): string => `${splitTool(tool).server}.*`;
