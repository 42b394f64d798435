import { Tooltip as Primitive } from "radix-ui";
import { type ReactNode, useEffect, useState } from "react";
import { keyCaps } from "@/lib/keys";

const DELAY_MS = 500;
/** For this long after one tooltip, the next comes at once. */
const WARM_MS = 300;

/** The attributes that give an element a tooltip. */
export function tooltip(label: string, keys?: string): Record<string, string | undefined> {
  return { "data-tooltip": label, "data-keys": keys };
}

/** Follows the element that the pointer rests on, or that the keyboard has reached. */
function watch(explain: (element?: HTMLElement) => void): () => void {
  let current: HTMLElement | undefined;
  let timer: number | undefined;
  let [shown, hiddenAt] = [false, Number.NEGATIVE_INFINITY];

  function show(): void {
    shown = true;
    explain(current);
  }
  function hide(): void {
    clearTimeout(timer);
    if (!shown) return;
    [shown, hiddenAt] = [false, performance.now()];
    explain();
  }
  function reach(target: EventTarget | null, delay: number): void {
    const found = target instanceof Element && target.closest<HTMLElement>("[data-tooltip]");
    if ((found || undefined) === current) return;
    hide();
    current = found || undefined;
    if (current)
      timer = window.setTimeout(show, performance.now() - hiddenAt < WARM_MS ? 0 : delay);
  }

  const listening = new AbortController();
  const options = { capture: true, passive: true, signal: listening.signal };
  addEventListener(
    "pointerover",
    ({ target, pointerType }) => pointerType !== "touch" && reach(target, DELAY_MS),
    options,
  );
  addEventListener("pointerout", (event) => event.relatedTarget || reach(null, 0), options);
  addEventListener(
    "focusin",
    // A closing menu hands focus back to its button, which is no reason to explain the button.
    ({ target, relatedTarget }) =>
      relatedTarget && (target as Element).matches(":focus-visible") && reach(target, 0),
    options,
  );
  addEventListener("focusout", () => reach(null, 0), options);
  addEventListener(
    "scroll",
    ({ target }) => (target as Node).contains(current ?? null) && hide(),
    options,
  );
  for (const type of ["pointerdown", "keydown"]) addEventListener(type, hide, options);
  return () => {
    hide();
    listening.abort();
  };
}

/** The page's one tooltip. One for each button would cost more than the rows that hold them. */
export function Tooltips(): ReactNode {
  const [element, setElement] = useState<HTMLElement>();
  useEffect(() => watch(setElement), []);
  if (!element?.isConnected) return null;
  const { left, top, width, height } = element.getBoundingClientRect();
  const { tooltip: label, keys } = element.dataset;
  return (
    <Primitive.Provider key={`${left} ${top}`}>
      <Primitive.Root open disableHoverableContent>
        <Primitive.Trigger asChild>
          <span className="pointer-events-none fixed" style={{ left, top, width, height }} />
        </Primitive.Trigger>
        <Primitive.Portal>
          <Primitive.Content
            sideOffset={6}
            collisionPadding={8}
            className="floating pointer-events-none flex max-w-80 items-center gap-2 rounded-control! px-2 py-1 text-detail wrap-anywhere"
          >
            {label}
            {keys && <Keys keys={keys} />}
          </Primitive.Content>
        </Primitive.Portal>
      </Primitive.Root>
    </Primitive.Provider>
  );
}

/** A shortcut such as `mod+k`, as this system names its keys. */
export function Keys({ keys }: { keys: string }): ReactNode {
  return (
    <kbd className="font-sans text-detail font-normal whitespace-nowrap text-muted">
      {keyCaps(keys).join(" ")}
    </kbd>
  );
}
