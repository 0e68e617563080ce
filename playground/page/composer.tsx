import { Paperclip, SendHorizontal, Siren } from "lucide-react";
import { type ClipboardEvent, type KeyboardEvent, type ReactNode, useState } from "react";
import type { Channel } from "../model.js";
import { Chips } from "./blocks/pickers.js";
import { BLANK, useDraft } from "./drafts.js";
import { type Session, useSession } from "./session.js";

interface Hint {
  word: string;
  note: string;
}

const MOST_HINTS = 8;

function hintsFor(text: string, { commands, users, groups }: Session, inThread: boolean): Hint[] {
  const word = /(?:^\/|(?<!\S)@)\S*$/.exec(text)?.[0].toLowerCase();
  if (!word) return [];
  const all = [
    ...(inThread ? [] : commands).map(({ command, usage_hint, description }) => ({
      word: command,
      note: [usage_hint, description].filter(Boolean).join(" · "),
    })),
    ...users
      .toSorted((a, b) => Number(b.is_bot) - Number(a.is_bot))
      .map((user) => ({ word: `@${user.name}`, note: user.profile.title })),
    ...groups.map((group) => ({ word: `@${group.handle}`, note: "User group" })),
  ];
  return all.filter((hint) => hint.word.startsWith(word)).slice(0, MOST_HINTS);
}

/** A spreadsheet copies rows of one length, with tabs between the cells. Indented code has an empty first column. */
function cellsIn(pasted: string): string[][] | undefined {
  const rows = pasted
    .replace(/\r?\n$/, "")
    .split(/\r?\n/)
    .map((line) => line.split("\t"));
  const isGrid = rows.length > 1 && rows.every((row) => row.length > 1 && row.length === rows[0]?.length);
  return isGrid && rows.some(([first]) => first) ? rows : undefined;
}

export function Composer({
  channel,
  thread,
  label,
}: {
  channel: Channel;
  thread?: string;
  label: string;
}): ReactNode {
  const session = useSession();
  const [{ text, files, table }, revise] = useDraft([session.me.id, channel.id, thread].join("/"));
  const [step, setStep] = useState(0);
  if (channel.is_archived) return <p className="archived">This channel is archived.</p>;

  const hints = hintsFor(text, session, thread !== undefined);
  const picked = hints.at(step % hints.length);
  const isEmpty = !text.trim() && files.length === 0 && !table;
  const setText = (text: string): void => revise(() => ({ text }));
  const complete = ({ word }: Hint): void => setText(text.replace(/\S*$/, `${word} `));
  const attach = async (chosen: Iterable<File>): Promise<void> => {
    const added = await session.upload(chosen);
    revise((draft) => ({ files: [...draft.files, ...added] }));
  };

  async function send(): Promise<void> {
    const isCommand = text.startsWith("/");
    if (isEmpty) return;
    if (isCommand && thread)
      return session.warn("Slack does not run an app’s commands in threads. Type it in the channel.");
    revise(() => (isCommand ? { text: "" } : BLANK));
    const outcome = await session.send(
      isCommand
        ? { type: "command", channel: channel.id, text }
        : { type: "post", channel: channel.id, thread_ts: thread, text, files, table },
    );
    if (!outcome.ok) revise((typedSince) => ({ text: typedSince.text || text, files, table }));
  }

  async function postAsApp(): Promise<void> {
    const outcome = await session.send({ type: "alert", channel: channel.id, thread_ts: thread, text });
    if (outcome.ok) setText("");
  }

  function onPaste(event: ClipboardEvent): void {
    const cells = cellsIn(event.clipboardData.getData("text/plain"));
    if (!cells) return void attach(event.clipboardData.files);
    event.preventDefault();
    revise(() => ({ table: cells }));
  }

  function onKeyDown(event: KeyboardEvent): void {
    const isEnter = event.key === "Enter" && !event.shiftKey && !event.nativeEvent.isComposing;
    if (picked && event.key === "ArrowDown") setStep(step + 1);
    else if (picked && event.key === "ArrowUp") setStep(step - 1);
    else if (picked && (event.key === "Tab" || (isEnter && picked.word !== text.toLowerCase())))
      complete(picked);
    else if (isEnter) void send();
    else return;
    event.preventDefault();
  }

  return (
    <div className="composer">
      {hints.length > 0 && (
        <div
          className="menu"
          role="listbox"
          aria-label="Suggestions"
          onMouseDown={(event) => event.preventDefault()}
        >
          {hints.map((hint) => (
            <button
              key={hint.word}
              role="option"
              aria-selected={hint === picked}
              onClick={() => complete(hint)}
            >
              <strong>{hint.word}</strong> <small>{hint.note}</small>
            </button>
          ))}
        </div>
      )}
      <Chips
        labels={files.map((file) => file.name)}
        onRemove={(index) => revise(() => ({ files: files.toSpliced(index, 1) }))}
      />
      <Chips
        labels={table ? [`Table of ${table.length} rows`] : []}
        onRemove={() => revise(() => ({ table: undefined }))}
      />
      <div className="entry">
        <textarea
          rows={1}
          autoFocus={!thread}
          aria-label={label}
          placeholder={label}
          value={text}
          onKeyDown={onKeyDown}
          onPaste={onPaste}
          onChange={(event) => {
            setText(event.target.value);
            setStep(0);
          }}
        />
        {!channel.is_im && (
          <button
            className="icon"
            title="Post as another app"
            disabled={!text.trim()}
            onClick={() => void postAsApp()}
          >
            <Siren size={17} />
          </button>
        )}
        <label className="icon" title="Attach files">
          <Paperclip size={17} />
          <input
            type="file"
            multiple
            aria-label="Attach files"
            value=""
            onChange={(event) => void attach(event.target.files ?? [])}
          />
        </label>
        <button className="icon send" title="Send" disabled={isEmpty} onClick={() => void send()}>
          <SendHorizontal size={17} />
        </button>
      </div>
    </div>
  );
}
