import { create } from "zustand";
import { persist } from "zustand/middleware";
import type { CreateSession } from "@/api/generated";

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
