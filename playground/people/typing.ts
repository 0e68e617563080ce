import type { Workspace } from "../workspace.js";

const TOKENS =
  /(https?:\/\/[^\s<>|]*[^\s<>|.,!?)"'”])|(?<![\w.+-])([\w.+-]+@[\w-]+(?:\.[\w-]+)+)|(?<!\w)([@#])([\w-]+)|[&<>]/g;

const escape = (text: string): string =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

/** Turns what a person typed into what Slack sends. Commands, unlike messages, get names beside the ids. */
export function encodeTyped(workspace: Workspace, typed: string, withNames = false): string {
  return typed.replaceAll(
    TOKENS,
    (whole, url?: string, email?: string, sigil?: string, name: string = "") => {
      if (url) return `<${escape(url)}>`;
      if (email) return `<mailto:${email}|${email}>`;
      if (!sigil) return escape(whole);
      if (sigil === "#") {
        const channel = workspace.findChannel(name);
        return channel ? `<#${channel.id}|${channel.name}>` : whole;
      }
      if (["here", "channel", "everyone"].includes(name)) return `<!${name}>`;
      const user = workspace.findUser(name);
      if (user) return withNames ? `<@${user.id}|${user.name}>` : `<@${user.id}>`;
      const group = workspace.groups.find(({ handle }) => handle === name);
      return group ? `<!subteam^${group.id}|@${group.handle}>` : whole;
    },
  );
}
