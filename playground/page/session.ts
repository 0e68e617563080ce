import { createContext, use, useEffect, useState } from "react";
import { keyOf, type Message, type SlackFile } from "../model.js";
import type { Act, Scene, Update } from "../web/protocol.js";
import type { Place } from "./place.js";

const RECONNECT_MS = 1000;

export interface Live {
  scene: Scene;
  messages: Map<string, Message>;
  isConnected: boolean;
}

/** A failure has already been shown to the person. */
export type Outcome<T> = { ok: true; result: T } | { ok: false };

export interface Session extends Scene {
  place: Place;
  go: (place: Place) => void;
  send: <T = unknown>(act: Act) => Promise<Outcome<T>>;
  upload: (files: Iterable<File>) => Promise<SlackFile[]>;
  warn: (text: string) => void;
}

export const SessionContext = createContext<Session | undefined>(undefined);
export const useSession = (): Session => use(SessionContext)!;

export function useLive(person: string): Live | undefined {
  const [live, setLive] = useState<Live>();
  useEffect(() => {
    const leaving = new AbortController();
    const { signal } = leaving;
    let socket: WebSocket;
    const receive = ({ data }: MessageEvent<string>): void =>
      setLive((before) => updated(before, JSON.parse(data)));
    function reconnect(): void {
      setLive((before) => before && { ...before, isConnected: false });
      setTimeout(() => signal.aborted || connect(), RECONNECT_MS);
    }
    function connect(): void {
      socket = new WebSocket(`ws://${location.host}/people/${person}/live`);
      socket.addEventListener("message", receive, { signal });
      socket.addEventListener("close", reconnect, { signal });
    }
    connect();
    return () => {
      leaving.abort();
      socket.close();
    };
  }, [person]);
  return live;
}

function updated(before: Live | undefined, { isFirst, scene, changed, removed }: Update): Live {
  const messages = new Map(isFirst ? [] : before?.messages);
  for (const key of removed) messages.delete(key);
  for (const message of changed) messages.set(keyOf(message), message);
  return { scene, messages, isConnected: true };
}

export function requestsOf(person: string, warn: Session["warn"]): Pick<Session, "send" | "upload"> {
  async function post<T>(path: string, type: string, body: BodyInit): Promise<Outcome<T>> {
    try {
      const response = await fetch(`/people/${person}/${path}`, {
        method: "POST",
        headers: { "content-type": type },
        body,
      });
      const answer: { result: T; message: string } = await response.json();
      if (response.ok) return { ok: true, result: answer.result };
      warn(answer.message);
    } catch {
      warn("The playground is not running. Start it again, then retry.");
    }
    return { ok: false };
  }
  const uploadOne = (file: File): Promise<Outcome<SlackFile>> =>
    post(`files?name=${encodeURIComponent(file.name)}`, "application/octet-stream", file);
  return {
    send: (act) => post("acts", "application/json", JSON.stringify(act)),
    upload: async (files) =>
      (await Promise.all([...files].map(uploadOne))).flatMap((outcome) =>
        outcome.ok ? [outcome.result] : [],
      ),
  };
}
