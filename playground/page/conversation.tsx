import { Lock, Users, X } from "lucide-react";
import { type ReactNode, useEffect, useEffectEvent, useRef, useState } from "react";
import type { Channel, Message } from "../model.js";
import { Surface } from "./blocks/blocks.js";
import { Composer } from "./composer.js";
import { countReplies, MessageRow } from "./message.js";
import { useTopOfPage } from "./paging.js";
import { MembersDialog } from "./people-dialogs.js";
import { HOME } from "./place.js";
import { useSession } from "./session.js";
import { ChannelIcon } from "./sidebar.js";

export function Conversation({ messages }: { messages: Message[] }): ReactNode {
  const { me, channels, place } = useSession();
  // Switching person among direct messages leads to the new person's own.
  const channel = channels.find(({ id, is_im }) =>
    place.channel.startsWith("D") ? is_im : id === place.channel,
  );
  if (place.channel === HOME) return <Home />;
  if (channel)
    return (
      <ChannelView
        channel={channel}
        messages={messages.filter((message) => message.channel === channel.id)}
      />
    );
  return (
    <main className="pane nothing">
      <Lock size={32} />
      <h1>{me.real_name} is not in this conversation</h1>
      <p>Only its members can read it. Pick another channel, or act as someone else.</p>
    </main>
  );
}

function Home(): ReactNode {
  const { home, isAppUp, send } = useSession();
  const scroller = useTopOfPage(home);
  const wasOpened = useRef(false);
  // An event that finds no app is not sent again for a minute, so this waits for the app.
  const open = useEffectEvent(() => {
    if (!isAppUp || (home && wasOpened.current)) return;
    wasOpened.current = true;
    void send({ type: "open", tab: "home" });
  });
  useEffect(() => open(), [isAppUp, home === undefined]);
  return (
    <main className="pane">
      <header>
        <h1>Threadrun</h1> <small>Home</small>
      </header>
      <div className="home" ref={scroller}>
        {home ? <Surface id={home.id} blocks={home.blocks} /> : <small>Loading…</small>}
      </div>
    </main>
  );
}

function ChannelView({ channel, messages }: { channel: Channel; messages: Message[] }): ReactNode {
  const { place, unread, go, send } = useSession();
  const [showsMembers, setShowsMembers] = useState(false);
  const replies = Map.groupBy(messages, (message) => message.thread_ts);
  const roots = messages.filter((message) => !message.thread_ts || message.subtype === "thread_broadcast");
  const openRoot = roots.find((message) => message.ts === place.thread);

  const markRead = useEffectEvent(
    () => unread[channel.id] && void send({ type: "read", channel: channel.id }),
  );
  useEffect(() => void markRead(), [unread]);

  // A run happens in its thread, so that opens by itself, once: a private channel's first, or one that is new.
  // Only a run's card opens with a header; a branch's thread may appear in the same moment.
  const isRunChannel = channel.is_private && !channel.is_im;
  const isAnswered = ({ bot_id, ts }: Message): boolean =>
    !bot_id && (replies.get(ts) ?? []).some((reply) => reply.bot_id && !reply.visibleTo);
  const run = roots
    .filter(
      (message) => (message.blocks?.[0]?.type === "header" && replies.has(message.ts)) || isAnswered(message),
    )
    .at(isRunChannel ? 0 : -1)?.ts;
  const known = useRef(isRunChannel ? undefined : run);
  const follow = useEffectEvent(() => {
    if (run && run !== known.current && !place.thread) go({ channel: channel.id, thread: run });
    known.current = run;
  });
  useEffect(() => follow(), [run]);

  const name = channel.is_im ? "Threadrun" : channel.name;
  return (
    <>
      <main className="pane">
        <header>
          <h1>
            {!channel.is_im && <ChannelIcon channel={channel} />} <span className="name">{name}</span>
          </h1>
          {channel.is_im && <small className="name">Direct messages</small>}
          {!channel.is_im && (
            <button className="button" title="People in this channel" onClick={() => setShowsMembers(true)}>
              <Users size={15} /> {channel.members.length}
            </button>
          )}
        </header>
        <Scroller>
          {roots.length === 0 && !isRunChannel && <Welcome channel={channel} />}
          {roots.map((message) => (
            <MessageRow key={message.ts} message={message} replies={replies.get(message.ts) ?? []} />
          ))}
        </Scroller>
        <Composer channel={channel} label={`Message ${channel.is_im ? "" : "#"}${name}`} />
        {showsMembers && <MembersDialog channel={channel} onClose={() => setShowsMembers(false)} />}
      </main>
      {openRoot && (
        <Thread
          key={openRoot.ts}
          channel={channel}
          root={openRoot}
          replies={replies.get(openRoot.ts) ?? []}
          notes={roots.filter((message) => message.visibleTo)}
        />
      )}
    </>
  );
}

interface ThreadProps {
  channel: Channel;
  root: Message;
  replies: Message[];
  /** What the channel shows to this person alone. */
  notes: Message[];
}

function Thread({ channel, root, replies, notes }: ThreadProps): ReactNode {
  const { go } = useSession();
  // A click on the first message is answered in the channel, which a narrow window hides behind the thread.
  const [seen] = useState(notes.at(-1)?.ts ?? "");
  const note = notes.findLast(({ ts }) => ts > seen);
  return (
    <section className="pane thread" aria-label="Thread">
      <header>
        <h1>Thread</h1>
        {!channel.is_im && <small className="name">#{channel.name}</small>}
        <button className="icon" title="Close thread" onClick={() => go({ channel: channel.id })}>
          <X size={20} />
        </button>
      </header>
      <Scroller>
        <MessageRow message={root} />
        <div className="rule">{countReplies(replies)}</div>
        {replies.map((message, index) => (
          <MessageRow key={message.ts} message={message} previous={replies[index - 1]} />
        ))}
      </Scroller>
      {note && (
        <div className="from-channel" role="status">
          <MessageRow key={note.ts} message={note} />
        </div>
      )}
      <Composer channel={channel} thread={root.ts} label="Reply…" />
    </section>
  );
}

/** Laid out in reverse, so that the browser keeps it at the newest message as text grows. */
function Scroller({ children }: { children: ReactNode }): ReactNode {
  return (
    <div className="scroller">
      <div role="log">{children}</div>
    </div>
  );
}

function Welcome({ channel }: { channel: Channel }): ReactNode {
  const { commands } = useSession();
  if (channel.is_im) return <p className="welcome">Threadrun writes here when something needs you.</p>;
  return (
    <div className="welcome">
      <h2>Start a run</h2>
      <p>This is a Slack on your own machine, with the real Threadrun behind it.</p>
      <ol>
        <li>
          Type <code>{commands[0]?.command}</code> below and pick a workflow.
        </li>
        <li>
          When it asks for approval, act as <strong>Approver</strong>, at the top, and decide.
        </li>
        <li>Watch the work finish in the run’s thread.</li>
      </ol>
      <p>
        No model key? Write <code>@Threadrun</code> and a question for a scripted conversation. Or open{" "}
        <strong>Home</strong>, then <strong>Workflows</strong>, and press <strong>Play</strong> below the
        list.
      </p>
    </div>
  );
}
