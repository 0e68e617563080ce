import { Archive, Hash, House, Lock, MessageSquare, Users } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Channel } from "../model.js";
import { Avatar, Badge } from "./avatar.js";
import { GroupsDialog } from "./people-dialogs.js";
import { HOME } from "./place.js";
import { useSession } from "./session.js";

export function ChannelIcon({ channel }: { channel: Channel }): ReactNode {
  const Icon = channel.is_archived ? Archive : channel.is_private ? Lock : Hash;
  return <Icon size={15} />;
}

/** On a phone it shows only while it `isOpen`. */
export function Sidebar({ isOpen, onPick }: { isOpen: boolean; onPick: () => void }): ReactNode {
  const { me, channels, unread, place, go } = useSession();
  const [showsGroups, setShowsGroups] = useState(false);
  const item = (id: string, icon: ReactNode, name: string, badge?: number): ReactNode => (
    <button
      key={id}
      className={unread[id] ? "unread" : ""}
      aria-current={place.channel === id}
      title={name}
      onClick={() => {
        go({ channel: id });
        onPick();
      }}
    >
      {icon} <span className="name">{name}</span> <Badge count={badge} />
    </button>
  );
  const channelItem = (channel: Channel): ReactNode =>
    item(
      channel.id,
      <ChannelIcon channel={channel} />,
      channel.name,
      channel.is_private ? unread[channel.id] : 0,
    );
  const privateChannels = channels.filter((channel) => channel.is_private && !channel.is_im).reverse();
  return (
    <aside className={isOpen ? "sidebar open" : "sidebar"}>
      <nav aria-label="Conversations">
        <h2>Threadrun</h2>
        {item(HOME, <House size={15} />, "Home")}
        {channels
          .filter((channel) => channel.is_im)
          .map(({ id }) => item(id, <MessageSquare size={15} />, "Direct messages", unread[id]))}
        <h2>Channels</h2>
        {channels.filter((channel) => !channel.is_private).map(channelItem)}
        {privateChannels.length > 0 && <h2>Private channels</h2>}
        {privateChannels.map(channelItem)}
      </nav>
      <footer>
        <Avatar user={me} />
        <div>
          <strong>{me.real_name}</strong>
          <small>{me.profile.email}</small>
        </div>
        <button className="icon" title="User groups" onClick={() => setShowsGroups(true)}>
          <Users size={17} />
        </button>
      </footer>
      {showsGroups && <GroupsDialog onClose={() => setShowsGroups(false)} />}
    </aside>
  );
}
