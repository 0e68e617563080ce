// Where a provider sends the browser back to. The page connects nothing: it cannot know who is looking at it.
import { escape } from "es-toolkit/string";
import type { FastifyPluginAsync } from "fastify";
import { spelt } from "../engine/sign-in/pasted.js";
import { RETURN_PATH, type SignIns } from "../engine/sign-in/sign-ins.js";

const page = (title: string, body: string): string => `<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>${title}</title>
<style>
  :root { color-scheme: light dark }
  body { font: 17px/1.5 system-ui, sans-serif; max-width: 30rem; margin: 15vh auto; padding: 0 1rem }
  output { display: block; font: 700 2.4rem ui-monospace, monospace; letter-spacing: .08em; user-select: all }
</style>
<h1>${title}</h1>${body}</html>`;

const headers = {
  "content-type": "text/html; charset=utf-8",
  "content-security-policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
  "cache-control": "no-store",
  "referrer-policy": "no-referrer",
};

const again = "<p>Go back to Slack, and press <b>Connect</b> again.</p>";

export const signedInPage =
  (signIns: SignIns): FastifyPluginAsync =>
  async (app) => {
    // The address holds the provider's code, so it stays out of the log.
    app.get(RETURN_PATH, { logLevel: "silent", exposeHeadRoute: false }, async ({ url }, reply) => {
      const answer = new URL(url, "http://threadrun").searchParams;
      void reply.headers(headers);
      if (!answer.has("code")) return reply.code(400).send(page("You were not signed in", again));
      const kept = await signIns.keep(answer);
      if (!kept) return reply.code(410).send(page("This link has expired, or was used", again));
      return page(
        "One more step",
        `<p>To connect <b>${escape(kept.server)}</b>, go back to Slack, press <b>Finish connecting</b> and enter this code within ten minutes:</p>
<output>${spelt(kept.shortCode)}</output>
<p>Show nobody this code or this page's address: they could then act as you. If you did not press <b>Connect</b> in Slack yourself, close this page.</p>`,
      );
    });
  };
