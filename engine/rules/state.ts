export type * from "./state/call.js";
export type * from "./state/request.js";
export * from "./state/run.js";
export type * from "./state/session.js";
