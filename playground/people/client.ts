import { randomUUID } from "node:crypto";
import { mimetypeOf } from "../api/files.js";
import { issueResponseUrl, respond } from "../api/responses.js";
import { pushModal, replaceModal } from "../api/views.js";
import { entryErrors, entryKey, entryOf, stateOf } from "../blocks/entries.js";
import type { Placed } from "../blocks/read.js";
import { prevent, refuse, SlackError } from "../errors.js";
import {
  APP_ID,
  type Channel,
  type Entries,
  type Message,
  type SlackFile,
  TEAM_ID,
  type User,
  type View,
} from "../model.js";
import type { Simulator } from "../simulator.js";
import { isFullMember } from "../starter.js";
import { onWire } from "../workspace.js";
import { forwardOf, pastedTableOf } from "./attached.js";
import { encodeTyped } from "./typing.js";

export type Surface = Message | View;
export type FieldErrors = Record<string, string>;

export interface Attachment {
  name: string;
  content: string | Buffer;
  mimetype?: string;
}

/** What comes with a message besides its words and files. */
export interface Extras {
  forward?: Message;
  /** Cells pasted from a spreadsheet, by row. */
  table?: string[][];
}

interface SubmissionAnswer {
  response_action?: string;
  errors?: FieldErrors;
  view?: unknown;
}

/** One person's Slack client. The web page and the tests both act through it. */
export class Client {
  constructor(
    private readonly slack: Simulator,
    readonly user: User,
  ) {}

  async command(channelName: string, line: string): Promise<void> {
    const [, name = "", text = ""] = /^(\S*)\s*(.*)$/s.exec(line.trim()) ?? [];
    const command = name.toLowerCase();
    if (command === "/invite") return this.invite(channelName, text.replace(/^@/, ""));
    const known = this.slack.settings.commands.map((entry) => entry.command);
    if (!known.includes(command)) prevent(`${name} is not a command here. Try ${known.join(" or ")}.`);
    this.#needOwnTeam("commands");
    const channel = this.#writable(channelName);
    const origin = { user: this.user.id, channel: channel.id };
    const answer = await this.slack.app.ask("slash_commands", {
      command,
      text: encodeTyped(this.slack.workspace, text, true),
      team_id: TEAM_ID,
      team_domain: "playground",
      api_app_id: APP_ID,
      is_enterprise_install: "false",
      user_id: this.user.id,
      user_name: this.user.name,
      channel_id: channel.id,
      channel_name: channel.is_im ? "directmessage" : channel.name,
      trigger_id: this.#trigger(),
      response_url: issueResponseUrl(this.slack, origin),
    });
    const reply: Record<string, unknown> = Object(answer);
    if (reply.text || reply.blocks) this.#obey(command, () => respond(this.slack, origin, reply));
  }

  upload({ name, content, mimetype = mimetypeOf(name) }: Attachment): SlackFile {
    return this.slack.workspace.addFile(
      this.slack.origin,
      this.user.id,
      name,
      Buffer.from(content),
      mimetype,
    );
  }

  async post(
    channelName: string,
    typed: string,
    {
      thread_ts,
      files = [],
      broadcast,
      forward,
      table,
    }: Extras & { thread_ts?: string; files?: SlackFile[]; broadcast?: boolean },
  ): Promise<Message> {
    const channel = this.#writable(channelName);
    // Writing in a public channel joins it.
    await this.slack.activity.join(channel, this.user.id);
    const attachments = [
      ...(table ? [pastedTableOf(table)] : []),
      ...(forward ? [forwardOf(this.slack.workspace, forward)] : []),
    ];
    const message = this.slack.activity.add({
      channel: channel.id,
      user: this.user.id,
      text: encodeTyped(this.slack.workspace, typed),
      ...(thread_ts && { thread_ts }),
      ...(attachments.length > 0 && { attachments }),
      ...(broadcast && { subtype: "thread_broadcast" }),
      ...(files.length > 0 && { subtype: "file_share", files }),
    });
    await this.slack.activity.announce(message);
    return message;
  }

  async invite(channelName: string, name: string): Promise<void> {
    const channel = this.#writable(channelName);
    if (channel.is_im || !isFullMember(this.user)) prevent("You cannot add people here.");
    await this.slack.activity.join(channel, this.slack.workspace.user(name).id, this.user.id);
  }

  async openApp(tab: "home" | "messages"): Promise<void> {
    const { workspace, app } = this.slack;
    const view = tab === "home" ? workspace.homes.get(this.user.id) : undefined;
    await app.event({
      type: "app_home_opened",
      user: this.user.id,
      channel: workspace.directChannel(this.user.id).id,
      tab,
      view,
    });
  }

  async shortcut(message: Message, callback_id: string): Promise<void> {
    this.#needOwnTeam("shortcuts");
    const { id, name } = this.slack.workspace.channel(message.channel);
    await this.#interact({
      type: "message_action",
      callback_id,
      channel: { id, name },
      message: onWire(message),
      message_ts: message.ts,
      response_url: issueResponseUrl(this.slack, { user: this.user.id, channel: id }),
    });
  }

  /** A click on a button, or a choice in another control, whose new value is in `entries`. */
  async act(surface: Surface, placed: Placed, entries: Entries): Promise<void> {
    const { type, action_id, text, value, style } = placed.control;
    const result =
      type === "button" ? { text, value, style } : { [entryKey(placed.control)]: entryOf(placed, entries) };
    const action = {
      type,
      action_id,
      block_id: placed.block.block_id,
      action_ts: this.slack.workspace.nextTs(),
      ...result,
    };
    await this.#interact({ type: "block_actions", ...this.#placeOf(surface, entries), actions: [action] });
  }

  /** Returns errors by block id if the form stays open because of them. */
  async submit(view: View, entries: Entries): Promise<FieldErrors | undefined> {
    const errors = entryErrors(view, entries);
    if (Object.keys(errors).length > 0) return errors;
    const answer = await this.#interact({
      type: "view_submission",
      view: viewOnWire(view, entries),
      response_urls: [],
    });
    return this.#obey("view_submission", () => this.#afterSubmission(view, Object(answer)));
  }

  close(view: View, all = false): void {
    this.#dismiss(view, all || view.clear_on_close === true);
  }

  #afterSubmission(view: View, answer: SubmissionAnswer): FieldErrors | undefined {
    const { id } = this.user;
    if (answer.response_action === "errors") {
      const inputs = view.blocks.filter((block) => block.type === "input").map((block) => block.block_id);
      const keys = Object.keys(answer.errors ?? {});
      if (keys.length > 0 && keys.every((key) => inputs.includes(key))) return answer.errors;
      refuse(
        "invalid_arguments",
        `errors must be keyed by input block ids: ${JSON.stringify(answer.errors)}`,
      );
    }
    if (answer.response_action === "update") replaceModal(this.slack, id, view, answer.view);
    else if (answer.response_action === "push")
      pushModal(this.slack, id, this.slack.workspace.modalsOf(id), answer.view);
    else this.#dismiss(view, answer.response_action === "clear");
    return undefined;
  }

  #dismiss(view: View, all: boolean): void {
    const stack = this.slack.workspace.modalsOf(this.user.id);
    this.slack.workspace.setModals(this.user.id, all ? [] : stack.filter(({ id }) => id !== view.id));
  }

  /** Carries out what came in an acknowledgement. The app never hears if Slack refuses that. */
  #obey<T>(what: string, follow: () => T): T {
    try {
      return follow();
    } catch (error) {
      if (!(error instanceof SlackError)) throw error;
      this.slack.violations.push(`answer to ${what}: ${error.message}`);
      return prevent(`Slack would refuse the app's answer (${error.message}).`);
    }
  }

  #placeOf(surface: Surface, entries: Entries): object {
    if (!("ts" in surface))
      return { container: { type: "view", view_id: surface.id }, view: viewOnWire(surface, entries) };
    const { id, name } = this.slack.workspace.channel(surface.channel);
    const is_ephemeral = surface.visibleTo !== undefined;
    return {
      container: {
        type: "message",
        message_ts: surface.ts,
        thread_ts: surface.thread_ts,
        channel_id: id,
        is_ephemeral,
      },
      channel: { id, name },
      state: stateOf(surface, entries),
      response_url: issueResponseUrl(this.slack, { user: this.user.id, channel: id, clicked: surface }),
      ...(!is_ephemeral && { message: onWire(surface) }),
    };
  }

  #interact(payload: object): Promise<unknown> {
    const { id, name, team_id } = this.user;
    return this.slack.app.ask("interactive", {
      api_app_id: APP_ID,
      team: { id: TEAM_ID, domain: "playground" },
      enterprise: null,
      is_enterprise_install: false,
      user: { id, name, username: name, team_id },
      trigger_id: this.#trigger(),
      ...payload,
    });
  }

  #trigger(): string {
    const id = randomUUID();
    this.slack.triggers.set(id, {
      user: this.user.id,
      used: false,
      expiresAt: Date.now() + this.slack.settings.timing.triggerMs,
    });
    return id;
  }

  #writable(name: string): Channel {
    const channel = this.slack.workspace.channel(name);
    if (!this.slack.workspace.canRead(this.user, channel))
      prevent(`${this.user.real_name} is not in #${channel.name}.`);
    return channel.is_archived ? prevent(`#${channel.name} is archived.`) : channel;
  }

  #needOwnTeam(what: string): void {
    if (this.user.team_id !== TEAM_ID)
      prevent(`People from another company cannot use this workspace's ${what}.`);
  }
}

const viewOnWire = (view: View, entries: Entries): object => ({
  ...view,
  team_id: TEAM_ID,
  app_id: APP_ID,
  state: stateOf(view, entries),
});
