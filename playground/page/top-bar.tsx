import { Menu, TriangleAlert } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Avatar, Badge } from "./avatar.js";
import { Dialog } from "./dialog.js";
import logo from "./logo.svg";
import { useSession } from "./session.js";

const ALWAYS_SHOWN = 5;

interface TopBarProps {
  become: (name: string) => void;
  onMenu: () => void;
  isConnected: boolean;
}

export function TopBar({ become, onMenu, isConnected }: TopBarProps): ReactNode {
  const { me, users, waiting, isAppUp } = useSession();
  const people = users.filter((user) => !user.is_bot && !user.deleted);
  const shown = people.filter((user, index) => index < ALWAYS_SHOWN || user.id === me.id);
  return (
    <header className="top-bar">
      <button className="icon" title="Conversations" onClick={onMenu}>
        <Menu size={20} />
      </button>
      <div className="brand">
        <img src={logo} alt="" /> <strong>Threadrun</strong> <span>playground</span>
      </div>
      <nav className="switcher" aria-label="Act as">
        <span>Acting as</span>
        {shown.map((user) => (
          <button
            key={user.id}
            title={`${user.real_name}: ${user.profile.title}`}
            aria-label={user.real_name}
            aria-pressed={user.id === me.id}
            onClick={() => become(user.name)}
          >
            <Avatar user={user} small /> <span className="name">{user.real_name}</span>{" "}
            <Badge count={waiting[user.id]} />
          </button>
        ))}
        <select aria-label="Someone else" value="" onChange={(event) => become(event.target.value)}>
          <option value="" hidden>
            More
          </option>
          {people
            .filter((user) => !shown.includes(user))
            .map((user) => (
              <option key={user.id} value={user.name}>
                {user.real_name}
              </option>
            ))}
        </select>
      </nav>
      {!(isConnected && isAppUp) && (
        <span className="alarm" role="status">
          {isConnected ? "Threadrun is starting…" : "Reconnecting…"}
        </span>
      )}
      <Violations />
    </header>
  );
}

function Violations(): ReactNode {
  const { violations } = useSession();
  const [isOpen, setOpen] = useState(false);
  if (violations.length === 0) return null;
  return (
    <>
      <button className="alarm" onClick={() => setOpen(true)}>
        <TriangleAlert size={15} /> {violations.length} refused
      </button>
      {isOpen && (
        <Dialog title="What Slack would refuse" onClose={() => setOpen(false)}>
          {violations.map((violation, index) => (
            <pre key={index}>{violation}</pre>
          ))}
        </Dialog>
      )}
    </>
  );
}
