import type { ReactNode } from "react";
import { Boundary } from "@/components/States";
import type { Slot } from "./registry";

/** Draws what features put into one place. */
export function Slots<Props extends object>(props: { of: Slot<Props>[]; with: Props }): ReactNode {
  return props.of.map(({ id, Component }) => (
    <Boundary key={id}>
      <Component {...props.with} />
    </Boundary>
  ));
}
