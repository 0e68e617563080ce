import { buffer } from "node:stream/consumers";
import { codeOf, onlyRefusal } from "../errors.js";
import { getFile, putFile } from "../file-host.js";
import type { TrialPosts } from "./posts.js";
import { eventually, needed, type Trial } from "./trial.js";

const text = Buffer.from("A trial by threadrun doctor: Zürich, 東京\n");
/** A PNG of one pixel. */
const dot = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==",
  "base64",
);

/** Resolves to the file's id. Without a `place` it is shared nowhere. */
async function upload(
  trial: Trial,
  filename: string,
  bytes: Buffer,
  place?: { channel_id: string; thread_ts: string },
): Promise<string> {
  const { files } = trial.client;
  const { file_id: file = "", upload_url = "" } = await files.getUploadURLExternal({
    filename,
    length: bytes.length,
  });
  trial.undoLater(`the file ${filename}`, () =>
    files.delete({ file }).catch((error: unknown) => {
      if (!/^file_(not_found|deleted)$/.test(codeOf(error) ?? "")) throw error;
    }),
  );
  await putFile(upload_url, bytes, bytes.length, trial.signal);
  await trial.client.apiCall("files.completeUploadExternal", {
    files: [{ id: file, title: filename }],
    ...place,
  });
  return file;
}

export async function tryFiles(trial: Trial, posts: TrialPosts): Promise<void> {
  let file: string | undefined;
  await trial.step(
    "Upload",
    "Until then a thread names an agent's file, and the API gives it out.",
    async () => {
      const place = { channel_id: posts.channel, thread_ts: needed(posts.root, "a post") };
      file = await upload(trial, "threadrun-doctor.txt", text, place);
      // Its message comes later, and the clean-up has to find it. A refused read is another step's to report.
      const isShown = await eventually(() =>
        posts
          .read(posts.root)
          .then((replies) => replies.some(({ files }) => files?.some(({ id }) => id === file)), onlyRefusal),
      );
      if (!isShown) throw new Error("Slack took the file, but has not shown it in the thread.");
      return "A file was shared in the thread.";
    },
  );
  await trial.step(
    "Download",
    "Until then agents cannot read attachments; paste the text instead. A firewall has to let files.slack.com through.",
    async () => {
      const info = await trial.client.files.info({ file: needed(file, "an upload") });
      const source = { url: info.file?.url_private_download, size: text.length, mimeType: "text/plain" };
      const bytes = await buffer(await getFile(trial.slack.settings, source, trial.signal));
      if (!bytes.equals(text)) throw new Error("The file came back changed.");
      return "The file came back byte for byte.";
    },
  );
}

/** Resolves to the id of an image that a dialog can show, as Details shows its graph. */
export async function tryPicture(trial: Trial): Promise<string | undefined> {
  let picture: string | undefined;
  await trial.step(
    "Picture",
    "Details then shows no graph; its Tasks table says the same in words.",
    async () => {
      const file = await upload(trial, "threadrun-doctor.png", dot);
      if (!(await eventually(async () => (await trial.client.files.info({ file })).file?.mimetype)))
        throw new Error("Slack took an image, but has not processed it.");
      picture = file;
      return "An image that is shared nowhere was uploaded and processed.";
    },
  );
  return picture;
}
