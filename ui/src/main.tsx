import "./styles/index.css";

import { StrictMode } from "react";
import { flushSync } from "react-dom";
import { createRoot } from "react-dom/client";
import { LOCAL } from "./api/machines";
import { firstAnswers } from "./api/start";
import { App } from "./app/App";
import { listenForKeys } from "./app/actions";
import { startNavigation } from "./app/navigation";
import { type Feature, install } from "./app/registry";
import { OnMachine } from "./components/OnMachine";
import { language } from "./lib/i18n";
import { watchTyping } from "./lib/typing";

const features = import.meta.glob<Feature>("./features/*/index.{ts,tsx}", {
  eager: true,
  import: "default",
});

install(Object.values(features));
document.documentElement.lang = language;
watchTyping();
listenForKeys();
startNavigation();
// With all of it here, the first screen is drawn and laid out once. It can do without any of it.
await Promise.allSettled([firstAnswers, document.fonts.load('1em "Inter Variable"')]);

const root = createRoot(document.getElementById("root") as HTMLElement);
// In this task, so that nothing else gets in before the first screen.
flushSync(() =>
  root.render(
    <StrictMode>
      <OnMachine machine={LOCAL}>
        <App />
      </OnMachine>
    </StrictMode>,
  ),
);
