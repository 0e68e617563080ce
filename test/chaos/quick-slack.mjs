// Loaded into each server first. At Slack's real rate limits, a thousand threads would take over an hour.
const { perMinute } = await import(new URL("../bot/delivery/budget.js", `file://${process.argv[1]}`).href);
for (const method of Object.keys(perMinute)) perMinute[method] *= 200;
