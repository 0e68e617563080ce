import { TriangleAlert } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Avatar, Badge } from "./avatar.js";
import { Dialog } from "./dialog.js";
import logo from "./logo.svg";
import { useSession } from "./session.js";

const ALWAYS_SHOWN = 5;

export function TopBar({
  become,
  isConnected,
}: {
  become: (name: string) => void;
  isConnected: boolean;
}): ReactNode {
  const { me, users, waiting } = useSession();
  const people = users.filter((user) => !user.is_bot && !user.deleted);
  const shown = people.filter((user, index) => index < ALWAYS_SHOWN || user.id === me.id);
  return (
    <header className="top-bar">
      <div className="brand">
        <img src={logo} alt="" /> <strong>Threadrun</strong> playground
      </div>
      <nav className="switcher" aria-label="Act as">
        <span>Acting as</span>
        {shown.map((user) => (
          <button
            key={user.id}
            title={user.profile.title}
            aria-label={user.real_name}
            aria-pressed={user.id === me.id}
            onClick={() => become(user.name)}
          >
            <Avatar user={user} small /> {user.real_name} <Badge count={waiting[user.id]} />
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
      {isConnected ? (
        <Violations />
      ) : (
        <span className="alarm" role="status">
          Reconnecting…
        </span>
      )}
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
