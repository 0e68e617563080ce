import type { Attachment } from "../../engine/rules/commands.js";
import { codeOf } from "../errors.js";
import type { Interaction } from "../interaction.js";
import type { Slack } from "../slack.js";

export interface SlackFile {
  id?: string;
  name?: string;
  size?: number;
  mimetype?: string;
  url_private_download?: string;
  file_access?: string;
}

export function attachmentsOf(slack: Slack, files: SlackFile[] = []): Promise<Attachment[]> {
  return Promise.all(
    files.map(async (given) => {
      const { id = "" } = given;
      // A file from another workspace arrives as a stub, without name or size.
      const isStub = given.file_access === "check_file_info";
      const file = (isStub && (await lookUp(slack, id))) || given;
      const { name = id, size = 0, url_private_download: url, mimetype: mimeType } = file;
      return { name, size, source: { id, ...(url && { url }), ...(mimeType && { mimeType }) } };
    }),
  );
}

/** What was uploaded in a dialog, in the order of its fields. */
export function uploadsIn({ services, dialog }: Interaction): Promise<Attachment[]> {
  const entered = (dialog?.blocks ?? []).flatMap(({ block_id = "" }) =>
    Object.values(dialog?.state?.values[block_id] ?? {}),
  );
  return attachmentsOf(
    services.slack,
    entered.flatMap(({ files }) => files ?? []),
  );
}

/** If Slack refuses, the stub goes on, and the thread then says that the download failed. */
async function lookUp(slack: Slack, file: string): Promise<SlackFile | undefined> {
  try {
    return (await slack.prompt.files.info({ file })).file;
  } catch (error) {
    if (codeOf(error)) return undefined;
    throw error;
  }
}
