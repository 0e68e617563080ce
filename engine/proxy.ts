// HTTPS_PROXY, HTTP_PROXY and NO_PROXY, for all that Threadrun sends to Slack, models and servers.
import { Agent, type Dispatcher, EnvHttpProxyAgent, getGlobalDispatcher, setGlobalDispatcher } from "undici";
import type { Proxy } from "./config.js";

export function dispatcherFor(proxy: Proxy | undefined, options: Agent.Options = {}): Dispatcher {
  if (!proxy) return new Agent(options);
  const { http: httpProxy, https: httpsProxy, except: noProxy } = proxy;
  // Proxies commonly allow a tunnel to port 443 alone, so plain HTTP is handed to them as it is.
  return new EnvHttpProxyAgent({ ...options, httpProxy, httpsProxy, noProxy, proxyTunnel: false });
}

/** Sends every `fetch` of this process through the proxy, and so Slack's and the providers' libraries too. */
export function useProxy(proxy: Proxy | undefined): void {
  if (proxy) setGlobalDispatcher(dispatcherFor(proxy));
}

/** For a library that connects by itself unless it is given a dispatcher. */
export function proxyInUse(): Dispatcher | undefined {
  const dispatcher = getGlobalDispatcher();
  return dispatcher instanceof EnvHttpProxyAgent ? dispatcher : undefined;
}

/** For a program that Threadrun starts. Some read only the upper-case names, and some only the lower. */
export function variablesFor(proxy: Proxy | undefined): Record<string, string> {
  const given = Object.entries({
    HTTP_PROXY: proxy?.http,
    HTTPS_PROXY: proxy?.https,
    NO_PROXY: proxy?.except,
  });
  return Object.fromEntries(
    given.flatMap(([name, value]) => (value ? [name, name.toLowerCase()].map((each) => [each, value]) : [])),
  );
}
