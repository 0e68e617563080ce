import { controlsOf, type Placed } from "../blocks/read.js";
import { prevent } from "../errors.js";
import type { Message, User, View } from "../model.js";
import { Client, type Surface } from "../people/client.js";
import { encodeTyped } from "../people/typing.js";
import type { Simulator } from "../simulator.js";
import type { Act, ControlRef } from "./protocol.js";

const GONE = "That is no longer there.";

/** Does what the page asks, as `user`. */
export async function perform(slack: Simulator, user: User, act: Act): Promise<unknown> {
  const { workspace } = slack;
  const client = new Client(slack, user);
  const findView = (id: string): View | undefined =>
    [...workspace.modalsOf(user.id), workspace.homes.get(user.id)].find((view) => view?.id === id);
  const message = (key: string): Message => workspace.messages.get(key) ?? prevent(GONE);
  const control = (ref: ControlRef): [Surface, Placed] => {
    const surface = findView(ref.surface) ?? message(ref.surface);
    const placed = controlsOf(surface).find(
      ({ block, control }) => block.block_id === ref.block && control.action_id === ref.action,
    );
    return [surface, placed ?? prevent(GONE)];
  };

  switch (act.type) {
    case "command":
      return client.command(act.channel, act.text);
    case "post":
      return client.post(act.channel, act.text, {
        ...act,
        forward: act.forward ? message(act.forward) : undefined,
      });
    case "alert": {
      const attachments = [{ title: "Alert", text: encodeTyped(workspace, act.text) }];
      return slack.activity.postAsApp("B0MONITORING", {
        channel: workspace.channel(act.channel).id,
        text: "",
        thread_ts: act.thread_ts,
        attachments,
      });
    }
    case "act":
      return client.act(...control(act), act.entries);
    case "submit":
      return client.submit(findView(act.surface) ?? prevent(GONE), act.entries);
    case "close":
      return client.close(findView(act.surface) ?? prevent(GONE), act.all);
    case "shortcut":
      return client.shortcut(message(act.surface), act.callback_id);
    case "open":
      return client.openApp(act.tab);
    case "read":
      return workspace.markRead(user.id, act.channel);
    case "invite":
      return client.invite(act.channel, act.user);
    case "group":
      return slack.activity.setGroup(act.handle, act.users);
    default:
      return prevent("The page and the playground are out of step. Reload the page.");
  }
}
