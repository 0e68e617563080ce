// The live parts of text: emoji, dates, mentions and links.
import emojiData from "@emoji-mart/data/sets/15/native.json";
import { DateTime } from "luxon";
import type { ReactNode } from "react";
import { placeAt } from "../place.js";
import { useSession } from "../session.js";

const {
  emojis,
  aliases,
}: { emojis: Record<string, { skins: { native: string }[] }>; aliases: Record<string, string> } = emojiData;

export const withEmoji = (text: string): string =>
  text.replaceAll(
    /:([a-z0-9_+-]+):/g,
    (code, name: string) => emojis[aliases[name] ?? name]?.skins?.[0]?.native ?? code,
  );

const DATE_FORMATS: Record<string, Intl.DateTimeFormatOptions> = {
  date: DateTime.DATE_FULL,
  date_short: DateTime.DATE_MED,
  date_long: DateTime.DATE_HUGE,
  time: DateTime.TIME_SIMPLE,
  time_secs: DateTime.TIME_WITH_SECONDS,
};

export function formatDate(seconds: number, format: string): string {
  const time = DateTime.fromSeconds(seconds);
  const isNear = Math.abs(time.startOf("day").diff(DateTime.now().startOf("day"), "days").days) <= 1;
  return format.replaceAll(/\{(\w+?)(_pretty)?\}/g, (token, name: string, pretty?: string) => {
    if (pretty && isNear) return time.toRelativeCalendar({ unit: "days" }) ?? token;
    if (name === "ago") return time.toRelative() ?? token;
    if (name === "date_num") return time.toISODate() ?? token;
    return name in DATE_FORMATS ? time.toLocaleString(DATE_FORMATS[name]) : token;
  });
}

export function Mention({ id }: { id: string }): ReactNode {
  const { me, users, groups } = useSession();
  const group = groups.find((group) => group.id === id);
  const name = users.find((user) => user.id === id)?.real_name ?? group?.handle ?? id;
  return (
    <span className={id === me.id || group?.users.includes(me.id) ? "mention mine" : "mention"}>@{name}</span>
  );
}

export function ChannelLink({ id }: { id: string }): ReactNode {
  const channel = useSession().channels.find((channel) => channel.id === id);
  if (!channel) return <span className="mention">private channel</span>;
  return (
    <Link href={`${location.origin}/archives/${id}`}>
      <span className="mention">#{channel.name}</span>
    </Link>
  );
}

export function useOpenLink(): (href: string) => void {
  const { modals, go, send } = useSession();
  return (href) => {
    const url = URL.parse(href);
    const place = url && placeAt(url);
    const covering = modals.at(-1);
    if (place && covering) void send({ type: "close", surface: covering.id, all: true });
    if (place) go(place);
    else if (isWebLink(href)) open(href, "_blank", "noreferrer");
  };
}

const isWebLink = (href: string): boolean => /^(https?|mailto):/i.test(href);

export function Link({ href = "", children }: { href?: string; children?: ReactNode }): ReactNode {
  const openLink = useOpenLink();
  if (!isWebLink(href)) return children;
  return (
    <a
      href={href}
      onClick={(event) => {
        event.preventDefault();
        openLink(href);
      }}
    >
      {children}
    </a>
  );
}
