import { APP_ID, BOT_USER_ID, type Channel, type Group, TEAM_ID, type User } from "./model.js";

const idFor = (prefix: string, name: string): string =>
  `${prefix}0${name.toUpperCase().replaceAll(/[^A-Z0-9]/g, "")}`;

export function newUser(name: string, title = "", traits: Partial<User> = {}): User {
  const realName = name.charAt(0).toUpperCase() + name.slice(1).replaceAll("-", " ");
  return {
    id: idFor("U", name),
    name,
    real_name: realName,
    team_id: TEAM_ID,
    tz: "UTC",
    deleted: false,
    is_bot: false,
    is_restricted: false,
    is_ultra_restricted: false,
    profile: { email: `${name}@example.com`, display_name: realName, real_name: realName, title },
    ...traits,
  };
}

export function newGroup(handle: string, members: string[]): Group {
  return { id: idFor("S", handle), handle, name: handle, users: members.map((name) => idFor("U", name)) };
}

export function newChannel(id: string, name: string, members: string[], isPrivate = false): Channel {
  return { id, name, members, is_private: isPrivate, is_archived: false, is_im: false };
}

export const isFullMember = (user: User): boolean => !user.is_restricted && user.team_id === TEAM_ID;

export function starterWorkspace(): { users: User[]; groups: Group[]; channels: Channel[] } {
  const bot = newUser("threadrun", "", { id: BOT_USER_ID, is_bot: true });
  const users = [
    newUser("initiator", "Starts runs"),
    newUser("approver", "In @sre and @approvers"),
    newUser("second-approver", "In @sre and @approvers"),
    newUser("admin", "In @platform"),
    newUser("outsider", "In no group"),
    newUser("developer", "In @developers"),
    newUser("reviewer", "In @reviewers"),
    newUser("guest", "A guest account", { is_restricted: true }),
    newUser("external", "From another company", { team_id: "T0ELSEWHERE" }),
    { ...bot, profile: { ...bot.profile, api_app_id: APP_ID } },
  ];
  const everyone = users.map((user) => user.id);
  const insiders = users.filter((user) => user.team_id === TEAM_ID).map((user) => user.id);
  const staff = users.filter((user) => isFullMember(user) && !user.is_bot).map((user) => user.id);
  return {
    users,
    groups: [
      newGroup("sre", ["approver", "second-approver"]),
      newGroup("approvers", ["approver", "second-approver"]),
      newGroup("platform", ["admin"]),
      newGroup("developers", ["developer"]),
      newGroup("reviewers", ["reviewer"]),
    ],
    channels: [
      newChannel("C0GENERAL", "general", [...everyone]),
      newChannel("C0OPERATIONS", "operations", insiders),
      newChannel("C0RANDOM", "random", staff),
    ],
  };
}
