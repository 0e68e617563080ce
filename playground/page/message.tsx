import { Eye, FileText, Forward, MessageSquareText, Zap } from "lucide-react";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { keyOf, type Message, type SlackFile } from "../model.js";
import { AttachedView } from "./attached.js";
import { Avatar } from "./avatar.js";
import { Surface } from "./blocks/blocks.js";
import { Mrkdwn } from "./blocks/mrkdwn.js";
import { formatDate } from "./blocks/tokens.js";
import { ForwardDialog } from "./forward-dialog.js";
import { useSession } from "./session.js";

const SAME_BREATH_SECONDS = 300;

interface RowProps {
  message: Message;
  /** Given in a channel, and left out inside a thread. */
  replies?: Message[];
  /** The reply above this one. */
  previous?: Message;
}

const continues = (message: Message, previous?: Message): boolean =>
  previous?.user === message.user &&
  previous.visibleTo === message.visibleTo &&
  Number(message.ts) - Number(previous.ts) < SAME_BREATH_SECONDS;

export function countReplies(replies: Message[]): string {
  const { length } = replies.filter((reply) => !reply.visibleTo);
  return length === 1 ? "1 reply" : `${length} replies`;
}

export function MessageRow({ message, replies, previous }: RowProps): ReactNode {
  const { users, place, shortcuts, go, send } = useSession();
  const row = useRef<HTMLElement>(null);
  const [isForwarding, setForwarding] = useState(false);
  const isFocus = place.focus === message.ts && message.thread_ts !== undefined;
  useEffect(() => {
    if (isFocus) row.current?.scrollIntoView({ block: "center" });
  }, [isFocus, place]);

  const author = users.find(({ id }) => id === message.user);
  const openThread = (): void => go({ channel: message.channel, thread: message.thread_ts ?? message.ts });
  const classes = [
    "message",
    continues(message, previous) && "continued",
    message.visibleTo && "ephemeral",
    isFocus && "focus",
    message.stream && "streaming",
  ];
  return (
    <article ref={row} className={classes.filter(Boolean).join(" ")}>
      <Avatar user={author} app={message.bot_profile?.name} />
      <div className="content">
        <div className="byline">
          <strong>{message.bot_profile?.name ?? author?.real_name}</strong>
          {message.bot_id && <span className="app-tag">APP</span>}
          <small>{formatDate(Number(message.ts), "{time}")}</small>
          {message.visibleTo && (
            <small>
              <Eye size={13} /> Only visible to you
            </small>
          )}
        </div>
        {message.blocks ? (
          <Surface id={keyOf(message)} blocks={message.blocks} />
        ) : (
          <Mrkdwn text={message.text} />
        )}
        {message.attachments?.map((attached, index) => (
          <AttachedView key={index} attached={attached} />
        ))}
        {message.files?.map((file) => (
          <FileCard key={file.id} file={file} />
        ))}
        {replies && replies.length > 0 && (
          <button className="replies" onClick={openThread}>
            {[...new Set(replies.map((reply) => reply.user))].map((id) => (
              <Avatar key={id} user={users.find((user) => user.id === id)} small />
            ))}
            {countReplies(replies)}
          </button>
        )}
      </div>
      {!message.visibleTo && (
        <div className="toolbar">
          {replies && (
            <button className="icon" title="Reply in thread" onClick={openThread}>
              <MessageSquareText size={16} />
            </button>
          )}
          <button className="icon" title="Forward message" onClick={() => setForwarding(true)}>
            <Forward size={16} />
          </button>
          {shortcuts.map(({ name, callback_id }) => (
            <button
              key={callback_id}
              className="icon"
              title={name}
              onClick={() => void send({ type: "shortcut", surface: keyOf(message), callback_id })}
            >
              <Zap size={16} />
            </button>
          ))}
        </div>
      )}
      {isForwarding && <ForwardDialog message={message} onClose={() => setForwarding(false)} />}
    </article>
  );
}

function FileCard({ file }: { file: SlackFile }): ReactNode {
  const href = `/downloads/${file.id}`;
  const size = file.size < 1000 ? `${file.size} B` : `${Math.round(file.size / 1000).toLocaleString()} kB`;
  return (
    <a className="file" href={href} download={file.name}>
      {file.mimetype.startsWith("image/") ? <img src={href} alt="" /> : <FileText size={28} />}
      <span>
        <strong>{file.title}</strong> <small>{size}</small>
      </span>
    </a>
  );
}
