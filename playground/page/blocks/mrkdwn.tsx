// The Block Kit library prints `verbatim` mrkdwn raw and formats plain text, so text objects are drawn here.
import { createElement, Fragment, type ReactNode } from "react";
import { decodeEntities } from "../../blocks/read.js";
import type { Text } from "../../model.js";
import { ChannelLink, formatDate, Link, Mention, withEmoji } from "./tokens.js";

const BLOCKS = /```\n?(.+?)\n?```\n?|((?:^(?:>|&gt;)[^\n]*\n?)+)/gms;
const SPANS =
  /`([^`\n]+)`|<([^<>\n]+)>|(?<![\p{L}\p{N}:])([*_~])(?=\S)((?:<[^<>\n]+>|[^\n<])+?)(?<=\S)\3(?![\p{L}\p{N}])/gu;
const STYLES: Record<string, string> = { "*": "strong", _: "em", "~": "s" };

export function TextObject({ text }: { text: Text }): ReactNode {
  if (text.type === "mrkdwn") return <Mrkdwn text={text.text} />;
  return <div className="text">{withEmoji(text.text)}</div>;
}

export function Mrkdwn({ text }: { text: string }): ReactNode {
  const block = ([, code, quote = ""]: string[]): ReactNode =>
    code ? (
      <pre>{decodeEntities(code)}</pre>
    ) : (
      <blockquote>{spans(quote.replaceAll(/^(>|&gt;) ?/gm, ""))}</blockquote>
    );
  return <div className="text">{split(text, BLOCKS, block, spans)}</div>;
}

function spans(text: string): ReactNode {
  const span = ([, code, token, mark = "", inner = ""]: string[]): ReactNode => {
    if (code) return <code>{decodeEntities(code)}</code>;
    return token ? <Token token={token} /> : createElement(STYLES[mark] ?? "span", null, spans(inner));
  };
  return split(text, SPANS, span, (plain) => withEmoji(decodeEntities(plain)));
}

function Token({ token }: { token: string }): ReactNode {
  const [target = "", ...label] = decodeEntities(token).split("|");
  const [kind, argument = "", format = ""] = target.split("^");
  if (kind === "!date") return formatDate(Number(argument), format);
  if (kind === "!subteam") return <Mention id={argument} />;
  if (/^[@!]/.test(target)) return <Mention id={target.slice(1)} />;
  if (target.startsWith("#")) return <ChannelLink id={target.slice(1)} />;
  return <Link href={target}>{withEmoji(label.join("|")) || target}</Link>;
}

function split(
  text: string,
  pattern: RegExp,
  matched: (match: string[]) => ReactNode,
  between: (text: string) => ReactNode,
): ReactNode {
  const parts: ReactNode[] = [];
  let end = 0;
  for (const match of text.matchAll(pattern)) {
    parts.push(between(text.slice(end, match.index)), matched(match));
    end = match.index + match[0].length;
  }
  return [...parts, between(text.slice(end))].map((part, index) => <Fragment key={index}>{part}</Fragment>);
}
