import "@fontsource/lato/latin-400.css";
import "@fontsource/lato/latin-400-italic.css";
import "@fontsource/lato/latin-700.css";
import "@fontsource/lato/latin-900.css";
import "slack-blocks-to-jsx/dist/style.css";
import "./styles/navigation.css";
import "./styles/layout.css";
import "./styles/dialogs.css";
import "./styles/messages.css";
import "./styles/controls.css";
import "./styles/narrow.css";
import { createRoot } from "react-dom/client";
import { App } from "./app.js";
import { keepFocus } from "./focus.js";

keepFocus();
createRoot(document.getElementById("root")!).render(<App />);
