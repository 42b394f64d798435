import { type ReactNode, useDeferredValue } from "react";

/**
 * Draws its children after their row, between frames: buttons that are unseen at first, and numbers,
 * since formatting the first one loads the language's data.
 */
export function Later({ children }: { children: ReactNode }): ReactNode {
  return useDeferredValue(true, false) && children;
}
