import type { Proxy } from "../../engine/config.js";
import type { Fault } from "../../engine/workflow/document.js";
import type { Env } from "./variables.js";

/** To a proxy these would mean its own machine, and the playground or a local model is on ours. */
const THIS_MACHINE = "localhost,127.0.0.1,[::1]";

export function proxyFrom(env: Env, faults: Fault[]): Proxy | undefined {
  const read = (name: string): string => (env[name.toLowerCase()] ?? env[name] ?? "").trim();
  function addressIn(name: string): string {
    const written = read(name);
    const address = !written || written.includes("://") ? written : `http://${written}`;
    if (!address || /^(https?|socks5?):$/.test(URL.parse(address)?.protocol ?? "")) return address;
    faults.push({ path: [], message: `${name} is not a proxy's address. Write it like http://proxy:3128.` });
    return "";
  }
  const [http, https, except] = [addressIn("HTTP_PROXY"), addressIn("HTTPS_PROXY"), read("NO_PROXY")];
  if (except === "*" || !(http || https)) return undefined;
  return { http, https, except: [except, THIS_MACHINE].filter(Boolean).join(",") };
}
