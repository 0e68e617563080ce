import type { ModelConfig, Provider } from "../../config.js";
import type { Client } from "./client.js";

/** A provider's SDK takes a while to load, and most projects use one. */
const modules: Record<Provider, () => Promise<{ connect(config: ModelConfig): Client | Promise<Client> }>> = {
  anthropic: () => import("./anthropic.js"),
  openai: () => import("./openai.js"),
  google: () => import("./google.js"),
  bedrock: () => import("./bedrock.js"),
  vertex: () => import("./vertex.js"),
  azure: () => import("./azure.js"),
  "openai-compatible": () => import("./compatible.js"),
};

const clients = new WeakMap<ModelConfig, Client>();

export async function clientFor(config: ModelConfig): Promise<Client> {
  const client = clients.get(config) ?? (await (await modules[config.provider]()).connect(config));
  clients.set(config, client);
  return client;
}
