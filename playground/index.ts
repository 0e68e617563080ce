import type { AppPost } from "./activity.js";
import { prevent } from "./errors.js";
import type { Call, Faults } from "./faults.js";
import { BOT_ID, BOT_USER_ID, type Channel, type Message, TEAM_ID, type Timing, type User } from "./model.js";
import { type ChannelRef, Person, refOf } from "./people/person.js";
import { type Found, waitUntil } from "./people/wait.js";
import { listen } from "./server.js";
import { type PlaygroundOptions, settingsFrom } from "./settings.js";
import { Simulator } from "./simulator.js";
import { newChannel, newUser } from "./starter.js";
import { keepInFile } from "./state-file.js";
import { newId } from "./workspace.js";

export { labelsOf, textOf } from "./blocks/read.js";
export type { Call, Fault } from "./faults.js";
export type { Block, Channel, Message, View } from "./model.js";
export type { Person, PlaygroundOptions };

/** Starts a local Slack: a Web API for the app, and a web page for people. */
export async function startPlayground(options: PlaygroundOptions = {}): Promise<Playground> {
  const slack = new Simulator(settingsFrom(options));
  const save = options.stateFile ? keepInFile(slack.workspace, options.stateFile) : undefined;
  const server = await listen(slack);
  return new Playground(slack, async () => {
    slack.app.close();
    await server.close();
    save?.();
  });
}

export class Playground {
  readonly teamId = TEAM_ID;
  readonly botId = BOT_ID;
  readonly botUserId = BOT_USER_ID;
  readonly url: string;
  readonly apiUrl: string;
  readonly botToken: string;
  readonly appToken: string;
  readonly signingSecret: string;
  readonly timing: Timing;
  readonly faults: Faults;
  readonly calls: Call[];
  /** What real Slack would have refused or timed out, through the app's own fault. */
  readonly violations: string[];
  /** The bot's messages that notified a whole channel. */
  readonly pings: string[];
  /** The links that Slack would have fetched for a preview. */
  readonly unfurls: string[];
  readonly #slack: Simulator;
  readonly #people = new Map<string, Person>();

  constructor(
    slack: Simulator,
    readonly close: () => Promise<void>,
  ) {
    this.#slack = slack;
    this.url = slack.origin;
    this.apiUrl = `${slack.origin}/api/`;
    this.botToken = slack.settings.botToken;
    this.appToken = slack.settings.appToken;
    this.signingSecret = slack.settings.signingSecret;
    this.timing = slack.settings.timing;
    this.faults = slack.faults;
    this.calls = slack.calls;
    this.violations = slack.violations;
    this.pings = slack.pings;
    this.unfurls = slack.unfurls;
  }

  env(mode: "http" | "socket" = "http"): Record<string, string> {
    const common = { SLACK_API_URL: this.apiUrl, SLACK_BOT_TOKEN: this.botToken };
    return mode === "http"
      ? { ...common, SLACK_SIGNING_SECRET: this.signingSecret }
      : { ...common, SLACK_APP_TOKEN: this.appToken };
  }

  deliverTo(...urls: string[]): void {
    this.#slack.app.urls = urls;
    this.#slack.workspace.changed();
  }

  as(name: string): Person {
    const user = this.#slack.workspace.user(name);
    const person = this.#people.get(user.id) ?? new Person(this.#slack, user);
    this.#people.set(user.id, person);
    return person;
  }

  addPerson(name: string, traits: Partial<User> = {}): Person {
    const user = newUser(name, "", traits);
    if (this.#slack.workspace.findUser(user.id)) prevent(`${name} is already in the workspace.`);
    this.#slack.workspace.users.push(user);
    for (const channel of ["general", "operations"]) this.channel(channel).members.push(user.id);
    this.#slack.workspace.changed();
    return this.as(user.id);
  }

  hasAccount(idOrEmail: string): boolean {
    return this.#slack.workspace.users.some(
      ({ id, profile }) => id === idOrEmail || profile.email === idOrEmail.toLowerCase(),
    );
  }

  /** A full member with that id or email. Its name is all of it, since `admin@` may be taken. */
  addAccount(idOrEmail: string): Person {
    const name = idOrEmail.toLowerCase();
    if (!name.includes("@")) return this.addPerson(name, { id: idOrEmail });
    return this.addPerson(name, { id: newId("U"), profile: { ...newUser(name).profile, email: name } });
  }

  addChannel(name: string, { isPrivate = false, members = ["initiator"], withBot = true } = {}): Channel {
    const ids = [...members, ...(withBot ? [BOT_USER_ID] : [])].map((member) => this.as(member).id);
    return this.#slack.workspace.addChannel(newChannel(newId("C"), name, ids, isPrivate));
  }

  hasGroup(name: string): boolean {
    return this.#slack.workspace.groups.some(
      ({ id, handle }) => id === name || handle === name.toLowerCase(),
    );
  }

  setGroup(handle: string, members: string[], { silently = false } = {}): Promise<void> {
    return this.#slack.activity.setGroup(handle, members, silently);
  }

  deactivate(name: string, { silently = false } = {}): Promise<void> {
    return this.#slack.activity.deactivate(name, silently);
  }

  archiveChannel(channel: ChannelRef): Promise<void> {
    return this.#slack.activity.archive(this.channel(channel), this.as("admin").id);
  }

  convertChannel(channel: ChannelRef, to: "public" | "private"): Promise<void> {
    return this.#slack.activity.convert(this.channel(channel), to, this.as("admin").id);
  }

  /** With another organisation. */
  shareChannel(channel: ChannelRef, isShared = true): Promise<void> {
    return this.#slack.activity.share(this.channel(channel), isShared);
  }

  changeChannelId(channel: ChannelRef): Promise<void> {
    return this.#slack.activity.changeId(this.channel(channel));
  }

  /** A post by another app, such as a monitor. `bot` is its id. */
  postAsApp(
    channel: ChannelRef,
    bot: string,
    text: string,
    more: Omit<AppPost, "channel" | "text"> = {},
  ): Promise<Message> {
    return this.#slack.activity.postAsApp(bot, { ...more, channel: this.channel(channel).id, text });
  }

  deleteMessage({ channel, ts }: Message): Promise<void> {
    return this.#slack.activity.delete(
      this.#slack.workspace.message(channel, ts) ?? prevent("No such message."),
    );
  }

  channel(channel: ChannelRef): Channel {
    return this.#slack.workspace.channel(refOf(channel));
  }

  channels(): Channel[] {
    return [...this.#slack.workspace.channels.values()].filter((channel) => !channel.is_im);
  }

  messages(channel?: ChannelRef): Message[] {
    return this.#slack.workspace.history(channel && this.channel(channel).id);
  }

  thread(message: Message): Message[] {
    return this.#slack.workspace.thread(message.channel, message.thread_ts ?? message.ts);
  }

  fileBytes(id: string): Buffer {
    return this.#slack.workspace.files.get(id)?.bytes ?? prevent(`There is no file ${id}.`);
  }

  waitFor<T>(what: string, look: () => Found<T>, timeoutMs?: number): Promise<T> {
    return waitUntil(this.#slack, () => what, look, timeoutMs);
  }

  async waitForSockets(count = 1): Promise<void> {
    await this.waitFor(
      `${count} open sockets`,
      () => this.#slack.sockets.open.filter((socket) => !socket.isPaused).length >= count,
    );
  }

  silenceSockets(): void {
    this.#slack.sockets.silence();
  }

  refreshSockets(): void {
    this.#slack.sockets.refresh();
  }

  redeliver(message: Message): Promise<void> {
    return this.#slack.activity.announce(message, 1);
  }
}
