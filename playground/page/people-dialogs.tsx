import type { ReactNode } from "react";
import type { Channel, Group } from "../model.js";
import { isFullMember } from "../starter.js";
import { Avatar } from "./avatar.js";
import { Dialog } from "./dialog.js";
import { useSession } from "./session.js";

export function MembersDialog({ channel, onClose }: { channel: Channel; onClose: () => void }): ReactNode {
  const { users, send } = useSession();
  return (
    <Dialog title={`People in #${channel.name}`} onClose={onClose}>
      {users.map((user) => (
        <div className="member" key={user.id}>
          <Avatar user={user} small /> <strong>{user.real_name}</strong>
          {channel.members.includes(user.id) ? (
            <small>Member</small>
          ) : (
            <button
              className="button"
              aria-label={`Add ${user.real_name}`}
              onClick={() => void send({ type: "invite", channel: channel.id, user: user.id })}
            >
              Add
            </button>
          )}
        </div>
      ))}
    </Dialog>
  );
}

export function GroupsDialog({ onClose }: { onClose: () => void }): ReactNode {
  const { users, groups, send } = useSession();
  const toggle = ({ handle, users }: Group, id: string): void =>
    void send({
      type: "group",
      handle,
      users: users.includes(id) ? users.filter((other) => other !== id) : [...users, id],
    });
  return (
    <Dialog title="User groups" onClose={onClose}>
      <table className="groups">
        <thead>
          <tr>
            <td />
            {groups.map((group) => (
              <th key={group.id}>@{group.handle}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {users
            .filter((user) => isFullMember(user) && !user.is_bot)
            .map((user) => (
              <tr key={user.id}>
                <th>{user.real_name}</th>
                {groups.map((group) => (
                  <td key={group.id}>
                    <input
                      type="checkbox"
                      aria-label={`${user.real_name} in ${group.handle}`}
                      checked={group.users.includes(user.id)}
                      onChange={() => toggle(group, user.id)}
                    />
                  </td>
                ))}
              </tr>
            ))}
        </tbody>
      </table>
    </Dialog>
  );
}
