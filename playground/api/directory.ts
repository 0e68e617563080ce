import { refuse } from "../errors.js";
import { APP_ID, BOT_ID, BOT_USER_ID, TEAM_ID, type User } from "../model.js";
import type { Simulator } from "../simulator.js";
import { flag, type Methods, page, required, TIER_2, TIER_3, TIER_4 } from "./method.js";

function shown(slack: Simulator, user: User): User {
  const hasEmail = slack.grants("users:read.email") && !user.is_bot;
  return { ...user, profile: { ...user.profile, email: hasEmail ? user.profile.email : undefined } };
}

const colleagues = (slack: Simulator): User[] =>
  slack.workspace.users.filter((user) => user.team_id === TEAM_ID);

export const directoryMethods: Methods = {
  "auth.test": {
    perMinute: 300,
    run: (slack) => ({
      url: `${slack.origin}/`,
      team: "Playground",
      team_id: TEAM_ID,
      user: "threadrun",
      user_id: BOT_USER_ID,
      bot_id: BOT_ID,
      app_id: APP_ID,
      is_enterprise_install: false,
    }),
  },
  "apps.connections.open": {
    perMinute: TIER_3,
    run: (slack) => ({ url: slack.origin.replace("http", "ws") + slack.sockets.issuePath() }),
  },
  "users.info": {
    perMinute: TIER_4,
    scope: "users:read",
    run(slack, args) {
      const user = slack.workspace.users.find(({ id }) => id === required(args, "user"));
      return { user: shown(slack, user ?? refuse("user_not_found")) };
    },
  },
  "users.lookupByEmail": {
    perMinute: TIER_3,
    scope: "users:read.email",
    run(slack, args) {
      const email = required(args, "email").toLowerCase();
      const user = colleagues(slack).find(({ profile, deleted }) => profile.email === email && !deleted);
      return { user: shown(slack, user ?? refuse("users_not_found")) };
    },
  },
  "users.list": {
    perMinute: TIER_2,
    scope: "users:read",
    run: (slack, args) => page("members", colleagues(slack), args, (user) => shown(slack, user)),
  },
  "usergroups.list": {
    perMinute: TIER_2,
    scope: "usergroups:read",
    run: (slack, args) => ({
      usergroups: slack.workspace.groups.map(({ users, ...group }) => ({
        ...group,
        team_id: TEAM_ID,
        date_delete: 0,
        ...(flag(args, "include_users") && { users }),
      })),
    }),
  },
  "usergroups.users.list": {
    perMinute: TIER_2,
    scope: "usergroups:read",
    run(slack, args) {
      const group = slack.workspace.groups.find(({ id }) => id === required(args, "usergroup"));
      return { users: group?.users ?? refuse("no_such_subteam") };
    },
  },
};
