import type { SlashCommand as Payload } from "@slack/bolt";
import { type Arrival, Interaction, type Services } from "./interaction.js";
import { isDirect, type Words } from "./whisper.js";

export class SlashCommand extends Interaction {
  readonly name: string;
  /** As Slack sent it; see `decodeText`. */
  readonly text: string;

  constructor(services: Services, payload: Payload, ack: Arrival["ack"]) {
    const { user_id, trigger_id, channel_id, channel_name, response_url } = payload;
    super(services, {
      user: user_id,
      id: `command/${trigger_id}`,
      place: {
        channel: channel_id,
        responseUrl: response_url,
        isDirect: isDirect({ id: channel_id, name: channel_name }),
      },
      trigger: trigger_id,
      ack,
    });
    this.name = payload.command;
    this.text = payload.text ?? "";
  }

  /** Words in the acknowledgement cost no call, and arrive even while Slack's API is down. */
  protected override async deliver(words: Words, isFinal: boolean): Promise<void> {
    if (this.isAcknowledged || this.dialog) return super.deliver(words, isFinal);
    await this.ack({ response_type: "ephemeral", ...words });
  }
}
