import { type DOMAttributes, useState } from "react";

let touches: boolean | undefined;

/**
 * Whether the pointer or the focus has been in a row, and the row's props that find out. Buttons
 * that show only then need not be made sooner. On a touch screen they always show.
 */
export function useMet(): [met: boolean, props: DOMAttributes<HTMLElement>] {
  touches ??= matchMedia("(pointer: coarse)").matches;
  const [met, setMet] = useState(touches);
  const meet = (): void => setMet(true);
  return [met, met ? {} : { onPointerOver: meet, onFocus: meet }];
}
