export type * from "./state/call.js";
export type * from "./state/entry.js";
export type * from "./state/lock.js";
export * from "./state/origin.js";
export * from "./state/request.js";
export * from "./state/run.js";
export type * from "./state/server-session.js";
export type * from "./state/session.js";
export type * from "./state/shown.js";
export type * from "./state/sign-in.js";
export * from "./state/task.js";
export * from "./state/work.js";

/** Names every field, set or not: an object made by a spread, or that gains fields later, is slow to read. */
export type Whole<Shape> = { [Key in keyof Shape & string]: Shape[Key] };
