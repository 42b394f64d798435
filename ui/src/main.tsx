import "./styles/index.css";
import { QueryClientProvider } from "@tanstack/react-query";
import { Tooltip } from "radix-ui";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { queryClient } from "./api/client";
import { followEngine } from "./api/signals";
import { App } from "./app/App";
import { listenForKeys } from "./app/actions";
import { startNavigation } from "./app/navigation";
import { type Feature, install } from "./app/registry";
import { loadCatalog } from "./engine";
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
followEngine();

// Without its catalog, the engine's messages are still there in English.
await loadCatalog().catch(reportError);

createRoot(document.getElementById("root") as HTMLElement).render(
  <StrictMode>
    <QueryClientProvider client={queryClient}>
      <Tooltip.Provider delayDuration={500}>
        <App />
      </Tooltip.Provider>
    </QueryClientProvider>
  </StrictMode>,
);
