import mime from "mime-types";
import { z } from "zod";
import { refuse } from "../errors.js";
import { BOT_USER_ID, type SlackFile } from "../model.js";
import type { Simulator } from "../simulator.js";
import { notePings, threadOf } from "./content.js";
import { type Methods, optional, required, TIER_4, writableChannel } from "./method.js";

const completedFiles = z.array(z.object({ id: z.string(), title: z.string().optional() })).min(1);

export const mimetypeOf = (name: string): string => mime.lookup(name) || "application/octet-stream";

export function receiveUpload(slack: Simulator, id: string, bytes: Buffer): object {
  const [upload, stored] = [slack.uploads.get(id), slack.workspace.files.get(id)];
  if (!upload || !stored) refuse("file_not_found");
  if (bytes.length !== upload.length)
    refuse("invalid_arguments", `announced ${upload.length} bytes, sent ${bytes.length}`);
  upload.received = true;
  stored.bytes = bytes;
  stored.file.size = bytes.length;
  return {};
}

const fileOf = (slack: Simulator, id: string): SlackFile =>
  slack.workspace.files.get(id)?.file ?? refuse("file_not_found");

const isProcessed = (slack: Simulator, id: string): boolean =>
  slack.workspace.files.has(id) && !slack.uploads.has(id) && Date.now() >= (slack.processedAt.get(id) ?? 0);

export const fileMethods: Methods = {
  "files.getUploadURLExternal": {
    perMinute: TIER_4,
    scope: "files:write",
    run(slack, args) {
      const [name, length] = [required(args, "filename"), Number(required(args, "length"))];
      if (!(length > 0)) refuse("invalid_arguments", "length: must be greater than 0");
      const { id } = slack.workspace.addFile(
        slack.origin,
        BOT_USER_ID,
        name,
        Buffer.alloc(0),
        mimetypeOf(name),
      );
      slack.uploads.set(id, { length, received: false });
      return { file_id: id, upload_url: `${slack.origin}/upload/${id}` };
    },
  },
  "files.completeUploadExternal": {
    perMinute: TIER_4,
    scope: "files:write",
    run(slack, args) {
      const completed = completedFiles.safeParse(args.files).data ?? refuse("invalid_arguments", "files");
      const channelId = optional(args, "channel_id");
      const channel = channelId && writableChannel(slack, channelId).id;
      if (!completed.every(({ id }) => slack.uploads.get(id)?.received)) refuse("file_not_found");
      const files = completed.map(({ id, title }) => Object.assign(fileOf(slack, id), title && { title }));
      for (const { id } of files) {
        slack.uploads.delete(id);
        slack.processedAt.set(id, Date.now() + slack.settings.timing.processFileMs);
      }
      if (channel) {
        const text = optional(args, "initial_comment") ?? "";
        notePings(slack, { text });
        // The message comes after the answer, which does not name it.
        setImmediate(() =>
          slack.activity.postAsBot({
            channel,
            text,
            files,
            subtype: "file_share",
            ...threadOf(slack, channel, args),
          }),
        );
      }
      return { files };
    },
  },
  "files.info": {
    perMinute: TIER_4,
    scope: "files:read",
    run(slack, args) {
      const file = fileOf(slack, required(args, "file"));
      return { file: isProcessed(slack, file.id) ? file : { ...file, mimetype: "" } };
    },
  },
  "files.delete": {
    perMinute: 50,
    scope: "files:write",
    run(slack, args) {
      const { id, user } = fileOf(slack, required(args, "file"));
      if (user !== BOT_USER_ID) refuse("cant_delete_file");
      slack.workspace.files.delete(id);
      for (const message of slack.workspace.history())
        message.files &&= message.files.filter((file) => file.id !== id);
      return {};
    },
  },
};
