import { create } from "zustand";
import { persist } from "zustand/middleware";
import type { CreateSession } from "@/api/generated";
import { useShownMachine } from "@/api/machines";

/**
 * What was chosen for the session that is not started yet. It lasts as long as that session's
 * draft does: over another folder, another page and a reload.
 */
export const useStartOptions = create<CreateSession>()(
  persist((): CreateSession => ({}), { name: "tiller.startOptions" }),
);

export function clearStartOptions(): void {
  useStartOptions.setState({}, true);
}

// A model or an agent that was chosen on one machine means nothing on another.
useShownMachine.subscribe((now, before) => {
  if (now.machine !== before.machine) useStartOptions.setState(({ mode }) => ({ mode }), true);
});
