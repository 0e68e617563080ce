import { type ReactNode, useId, useState } from "react";
import { keyOf, type Message } from "../model.js";
import { Dialog } from "./dialog.js";
import { useSession } from "./session.js";

const OPEN_THREAD = "thread";

export function ForwardDialog({ message, onClose }: { message: Message; onClose: () => void }): ReactNode {
  const { channels, place, send } = useSession();
  const id = useId();
  const [to, setTo] = useState(place.thread ? OPEN_THREAD : message.channel);
  const [text, setText] = useState("");

  async function forward(): Promise<void> {
    const where =
      to === OPEN_THREAD ? { channel: message.channel, thread_ts: place.thread } : { channel: to };
    const outcome = await send({ type: "post", ...where, text, files: [], forward: keyOf(message) });
    if (outcome.ok) onClose();
  }

  const footer = (
    <button className="button primary" onClick={() => void forward()}>
      Forward
    </button>
  );
  return (
    <Dialog title="Forward message" onClose={onClose} footer={footer}>
      <div className="blocks">
        <div className="input">
          <label htmlFor={`${id}to`}>To</label>
          <select className="field" id={`${id}to`} value={to} onChange={(event) => setTo(event.target.value)}>
            {place.thread && <option value={OPEN_THREAD}>The open thread</option>}
            {channels.map((channel) => (
              <option key={channel.id} value={channel.id}>
                {channel.is_im ? "Threadrun" : `#${channel.name}`}
              </option>
            ))}
          </select>
        </div>
        <div className="input">
          <label htmlFor={`${id}text`}>Add a message</label>
          <textarea
            className="field"
            id={`${id}text`}
            value={text}
            onChange={(event) => setText(event.target.value)}
          />
        </div>
      </div>
    </Dialog>
  );
}
