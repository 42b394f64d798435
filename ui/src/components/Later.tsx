import { type ReactNode, useDeferredValue } from "react";

/** For buttons that are unseen at first. They are drawn after their row, between frames. */
export function Later({ children }: { children: ReactNode }): ReactNode {
  return useDeferredValue(true, false) && children;
}
