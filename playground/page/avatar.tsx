import type { ReactNode } from "react";
import type { User } from "../model.js";
import logo from "./logo.svg";
import { useSession } from "./session.js";

const COLOURS = [
  "#0e7490",
  "#15803d",
  "#a16207",
  "#be123c",
  "#57534e",
  "#7e22ce",
  "#c2410c",
  "#0f766e",
  "#1d4ed8",
];

export function Avatar({ user, app, small }: { user?: User; app?: string; small?: boolean }): ReactNode {
  const { users } = useSession();
  const className = small ? "avatar small" : "avatar";
  if (user?.is_bot) return <img className={className} src={logo} alt="" />;
  const background = COLOURS.at(users.findIndex(({ id }) => id === user?.id) % COLOURS.length);
  return (
    <span className={className} style={{ background }} aria-hidden>
      {(app ?? user?.real_name)?.slice(0, 2)}
    </span>
  );
}

export function Badge({ count }: { count?: number }): ReactNode {
  return count ? (
    <span className="badge" title={`${count} unread`}>
      {count}
    </span>
  ) : null;
}
