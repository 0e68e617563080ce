// The far end of `Bench.spawn`: opens one module, and calls the methods of what it returns.
const [module = "", options = "{}"] = process.argv.slice(2);
process.on("disconnect", () => process.exit());

const { open } = await import(module);
const opened = await open(JSON.parse(options));
process.on("message", async ([method, ...args]: [string, ...unknown[]]) => {
  const value = await opened[method](...args);
  process.send!(method === "close" ? [] : [value]);
});
process.send!([Object.keys(opened)]);

export {};
