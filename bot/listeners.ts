import type { App, BlockAction, BlockElementAction, MessageShortcut, ViewSubmitAction } from "@slack/bolt";
import { SlackError } from "@slack/web-api";
import { refuse } from "../engine/rules/commands.js";
import { DirectoryError } from "./directory/directory.js";
import { explain, TooLateError } from "./errors.js";
import type { Click, Interaction, SlashCommand, Submission } from "./interaction.js";
import { type Origin, warnIfExposed } from "./private-note.js";
import { ACK_DEADLINE } from "./receivers/dispatch.js";
import type { Reply } from "./reply.js";
import { type Ack, Responder, splitMetadata } from "./responder.js";
import type { Services } from "./services.js";

type Handler<Given> = (interaction: Given) => Reply | Promise<Reply>;

/** A trigger lasts 3 s, which began before the payload reached us. */
const TRIGGER_LIFETIME = 2800;

/** Registers handlers, and sees that each is acknowledged in time and never fails in silence. */
export class Listeners {
  /** Called after every click and submission that began in App Home, whatever came of it. */
  afterHomeAction?: (user: string) => Promise<void>;

  constructor(
    readonly app: App,
    readonly services: Services,
  ) {}

  /** `acknowledgeFirst` suits a slow click that records nothing in a run. */
  onClick(actionId: string | RegExp, handle: Handler<Click>, { acknowledgeFirst = false } = {}): void {
    this.app.action<BlockAction>(actionId, async ({ body, action, ack }) => {
      const click = clickOf(this.services, body, action);
      const responder = new Responder(click, { carries: "nothing", send: () => ack() });
      if (acknowledgeFirst) await responder.acknowledge();
      await this.answerAction(click, responder, handle);
    });
  }

  onSubmit(callbackId: string, handle: Handler<Submission>): void {
    this.app.view<ViewSubmitAction>(callbackId, ({ body: { user, view }, ack }) => {
      // A form that is sent twice is one command.
      const sender = { services: this.services, user: user.id, id: `form/${view.id}/${view.hash}` };
      const submission = { ...sender, ...splitMetadata(view.private_metadata), dialog: view };
      const responder = new Responder(submission, { carries: "view", send: ack as Ack["send"] });
      return this.answerAction(submission, responder, handle);
    });
  }

  onCommand(name: string, handle: Handler<SlashCommand>): void {
    this.app.command(name, ({ payload, ack }) => {
      const { user_id: user, channel_id: id, channel_name: name } = payload;
      const command = { ...this.triggered("command", user, { id, name }, payload), text: payload.text ?? "" };
      return answer(command, new Responder(command, { carries: "text", send: ack }), handle);
    });
  }

  onMessageShortcut(
    callbackId: string,
    handle: Handler<Interaction & Pick<MessageShortcut, "message">>,
  ): void {
    this.app.shortcut<MessageShortcut>(callbackId, ({ shortcut: payload, ack }) => {
      const { user, channel, message } = payload;
      const shortcut = { ...this.triggered("shortcut", user.id, channel, payload), message };
      return answer(shortcut, new Responder(shortcut, { carries: "nothing", send: () => ack() }), handle);
    });
  }

  /** A command or a shortcut, whose only identity is its trigger. */
  private triggered(
    type: string,
    user: string,
    channel: { id: string; name: string },
    { trigger_id, response_url }: { trigger_id: string; response_url: string },
  ): Interaction {
    const origin = originIn(channel, response_url);
    const id = `${type}/${trigger_id}`;
    return { services: this.services, user, id, origin, trigger: triggerOf(trigger_id) };
  }

  private async answerAction<Given extends Interaction>(
    given: Given,
    responder: Responder,
    handle: Handler<Given>,
  ): Promise<void> {
    await answer(given, responder, handle);
    await Promise.all([
      responder.shown ? undefined : warnIfExposed(given),
      given.origin.isFromHome ? this.afterHomeAction?.(given.user) : undefined,
    ]);
  }
}

async function answer<Given extends Interaction>(
  given: Given,
  responder: Responder,
  handle: Handler<Given>,
): Promise<void> {
  const deadline = setTimeout(() => responder.meetDeadline(), ACK_DEADLINE);
  try {
    await responder.send(await handle(given));
  } catch (error) {
    const isExpected = [DirectoryError, SlackError, TooLateError].some((kind) => error instanceof kind);
    given.services.logger[isExpected ? "warn" : "error"](
      { err: error, interaction: given.id },
      "A listener failed",
    );
    await responder.send(refuse("unavailable", isExpected ? explain(error) : faultMessage(error, given.id)));
  } finally {
    clearTimeout(deadline);
    await responder.acknowledge();
  }
}

/** A fault's own message may name hosts or hold data, so it stays in the log. */
function faultMessage(error: unknown, reference: string): string {
  return error instanceof Error && error.name.startsWith("Mongo")
    ? "Threadrun cannot reach its database, so this may not be recorded. Check the run, and try again in a moment."
    : `Threadrun met a fault, so this may not be recorded. An admin can find it in the log under ${reference}.`;
}

const triggerOf = (id: string): Interaction["trigger"] =>
  id ? { id, expiresAt: performance.now() + TRIGGER_LIFETIME } : undefined;

/** Commands, shortcuts and clicks carry no channel type, only an id and a name. */
function originIn({ id, name = "" }: { id?: string; name?: string } = {}, responseUrl?: string): Origin {
  const isDirect = name === "directmessage" || name.startsWith("mpdm-") || !!id?.startsWith("D");
  return { channel: id, responseUrl, isDirect };
}

function clickOf(services: Services, body: BlockAction, action: BlockElementAction): Click {
  const { user, view, channel, message, response_url: responseUrl } = body;
  const value =
    "selected_option" in action ? action.selected_option?.value : "value" in action && action.value;
  return {
    services,
    user: user.id,
    id: `click/${user.id}/${action.action_ts}`,
    origin: originOfClick(body),
    trigger: triggerOf(body.trigger_id),
    dialog: view?.type === "modal" ? view : undefined,
    actionId: action.action_id,
    value: value || "",
    card: channel && message && { channel: channel.id, ts: message.ts, responseUrl },
  };
}

function originOfClick({ view, channel, container, message, response_url }: BlockAction): Origin {
  if (view) return view.type === "modal" ? splitMetadata(view.private_metadata).origin : { isFromHome: true };
  const thread = (container.thread_ts ?? message?.thread_ts) as string | undefined;
  // Whoever clicks on a thread's first message may not have the thread open.
  return { ...originIn(channel, response_url), thread: thread === container.message_ts ? undefined : thread };
}
