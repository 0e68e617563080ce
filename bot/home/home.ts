import type { Connection, Model } from "mongoose";
import { KeyedQueue } from "../../engine/async/keyed-queue.js";
import { modelOf } from "../../engine/store/database.js";
import { firstPlace, type HomePosition } from "../../views/home/place.js";
import { paragraph } from "../../views/text.js";
import { DirectoryError } from "../directory/directory.js";
import { explain } from "../errors.js";
import type { Services } from "../services.js";
import { drawHome, type HomeSections } from "./draw.js";

/** Each person's App Home. Their place in it is stored, because their next click may reach another process. */
export class Homes {
  private readonly places: Model<HomePosition & { _id: string }>;
  private readonly publishing = new KeyedQueue();

  constructor(
    private readonly services: Services,
    private readonly sections: HomeSections,
    connection: Connection,
  ) {
    this.places = modelOf(connection, "homes");
  }

  async move(user: string, change: (place: HomePosition) => HomePosition): Promise<void> {
    const { tab, filters, trail } = change(await this.placeOf(user));
    await this.places.replaceOne({ _id: user }, { tab, filters, trail }, { upsert: true });
  }

  /** One at a time for each person, so that an older view never lands on a newer one. It never rejects. */
  refresh(user: string): Promise<void> {
    return this.publishing.add(user, () => this.publish(user));
  }

  private async placeOf(user: string): Promise<HomePosition> {
    return (await this.places.findById(user).lean()) ?? firstPlace;
  }

  /** Stored before the page is shown, for whichever process takes the next click, unless the person has moved on. */
  private async keep(user: string, from: HomePosition, { tab, trail, layout }: HomePosition): Promise<void> {
    await this.places.updateOne(
      { _id: user, tab: from.tab, trail: from.trail },
      { $set: { tab, trail, layout } },
    );
  }

  private async publish(user: string): Promise<void> {
    const { slack, directory, logger } = this.services;
    const { views } = slack.prompt;
    try {
      const [viewer, place] = await Promise.all([directory.actor(user), this.placeOf(user)]);
      if (!viewer) throw new DirectoryError("Slack does not show your account to this app.");
      const drawn = await drawHome(this.services, this.sections, viewer, place);
      if (drawn.place.layout) await this.keep(user, place, drawn.place);
      await views.publish({ user_id: user, view: drawn.view });
    } catch (error) {
      logger.warn({ err: error, user }, "App Home could not be drawn");
      // The old view may show what they can no longer read, so it must not stay.
      const cause =
        error instanceof DirectoryError ? explain(error) : "An admin can find the cause in the log.";
      const blocks = [paragraph(`This page could not be loaded. ${cause} Open it again in a moment.`)];
      await views.publish({ user_id: user, view: { type: "home", blocks } }).catch(() => {});
    }
  }
}
