import { type ReactNode, useState } from "react";
import { Conversation } from "./conversation.js";
import { Toast } from "./dialog.js";
import { Modal } from "./modal.js";
import { usePlace } from "./place.js";
import { requestsOf, SessionContext, useLive } from "./session.js";
import { Sidebar } from "./sidebar.js";
import { TopBar } from "./top-bar.js";

export function App(): ReactNode {
  // Kept per tab, so that two tabs can be two people.
  const [person, setPerson] = useState(sessionStorage.getItem("person") ?? "initiator");
  const [warning, warn] = useState<string>();
  const [showsDrawer, setShowsDrawer] = useState(false);
  const [place, go] = usePlace();
  const live = useLive(person);
  if (!live) return null;

  const { scene, messages, isConnected } = live;
  const become = (name: string): void => {
    sessionStorage.setItem("person", name);
    setPerson(name);
  };
  return (
    <SessionContext value={{ ...scene, place, go, warn, ...requestsOf(scene.me.id, warn) }}>
      <TopBar become={become} isConnected={isConnected} onMenu={() => setShowsDrawer(!showsDrawer)} />
      <div className="workspace" key={scene.me.id}>
        <Sidebar isOpen={showsDrawer} onPick={() => setShowsDrawer(false)} />
        <Conversation key={place.channel} messages={[...messages.values()]} />
        {scene.modals.map((view, index) => (
          <Modal key={view.id} view={view} isTop={index === scene.modals.length - 1} />
        ))}
      </div>
      {warning && <Toast key={warning} text={warning} onDone={() => warn(undefined)} />}
    </SessionContext>
  );
}
