import { acceptView } from "../blocks/check.js";
import { refuse, SlackError } from "../errors.js";
import type { View } from "../model.js";
import type { Simulator } from "../simulator.js";
import { type Args, type Methods, required, TIER_3, TIER_4 } from "./method.js";

const MAX_STACK = 3;

export function pushModal(slack: Simulator, user: string, below: View[], value: unknown): View {
  if (below.length >= MAX_STACK) refuse("push_limit_reached");
  const view = acceptView(value, "modal");
  Object.assign(view, { root_view_id: below[0]?.id ?? view.id, previous_view_id: below.at(-1)?.id ?? null });
  slack.workspace.setModals(user, [...below, view]);
  return view;
}

export function replaceModal(slack: Simulator, user: string, old: View, value: unknown): View {
  const { id, root_view_id, previous_view_id } = old;
  const view = { ...acceptView(value, "modal"), id, root_view_id, previous_view_id };
  slack.workspace.setModals(
    user,
    slack.workspace.modalsOf(user).map((open) => (open.id === id ? view : open)),
  );
  return view;
}

function spendTrigger(slack: Simulator, args: Args): string {
  const trigger = slack.triggers.get(required(args, "trigger_id")) ?? refuse("invalid_trigger_id");
  if (trigger.used) refuse("exchanged_trigger_id");
  if (Date.now() > trigger.expiresAt) refuse("expired_trigger_id");
  trigger.used = true;
  return trigger.user;
}

function checkHash(view: View | undefined, args: Args): void {
  if (args.hash && args.hash !== view?.hash) refuse("hash_conflict");
}

function publish(slack: Simulator, user: string, args: Args): object {
  const old = slack.workspace.homes.get(user);
  checkHash(old, args);
  const view = { ...acceptView(args.view, "home"), ...(old && { id: old.id }) };
  slack.workspace.homes.set(user, view);
  return { view };
}

export const viewMethods: Methods = {
  "blocks.validate": {
    perMinute: TIER_3,
    run(_slack, args) {
      try {
        acceptView(args.view, (args.view as View | undefined)?.type ?? "modal");
        return {};
      } catch (error) {
        if (!(error instanceof SlackError)) throw error;
        throw new SlackError("invalid_view", [], { errors: error.details.map((message) => ({ message })) });
      }
    },
  },
  "views.open": {
    perMinute: TIER_4,
    run: (slack, args) => ({ view: pushModal(slack, spendTrigger(slack, args), [], args.view) }),
  },
  "views.push": {
    perMinute: TIER_4,
    run(slack, args) {
      const user = spendTrigger(slack, args);
      const below = slack.workspace.modalsOf(user);
      return below.length > 0 ? { view: pushModal(slack, user, below, args.view) } : refuse("not_found");
    },
  },
  "views.update": {
    perMinute: TIER_4,
    run(slack, args) {
      const isTarget = (view: View): boolean =>
        args.view_id ? view.id === args.view_id : view.external_id === required(args, "external_id");
      for (const [user, stack] of slack.workspace.modals) {
        const old = stack.find(isTarget);
        if (!old) continue;
        checkHash(old, args);
        return { view: replaceModal(slack, user, old, args.view) };
      }
      const [user] = [...slack.workspace.homes].find(([, home]) => isTarget(home)) ?? refuse("not_found");
      return publish(slack, user, args);
    },
  },
  "views.publish": {
    perMinute: TIER_4,
    run(slack, args) {
      const user = slack.workspace.users.find(({ id }) => id === required(args, "user_id"));
      return publish(slack, user?.id ?? refuse("user_not_found"), args);
    },
  },
};
