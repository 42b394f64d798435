/**
 * A `ref` for something that scrolls and may hold no control. While it overflows, the keyboard can
 * reach it, which WebKit does not allow by itself.
 */
export function scrollable(element: HTMLElement | null): (() => void) | undefined {
  if (!element || typeof ResizeObserver === "undefined") return;
  const observer = new ResizeObserver(() => {
    const { scrollHeight, clientHeight, scrollWidth, clientWidth } = element;
    if (scrollHeight > clientHeight || scrollWidth > clientWidth) element.tabIndex = 0;
    else element.removeAttribute("tabindex");
  });
  for (const each of [element, element.lastElementChild]) if (each) observer.observe(each);
  return () => observer.disconnect();
}

/** A `ref` for something that must be in sight as it appears. */
export function reveal(element: HTMLElement | null): void {
  element?.scrollIntoView({ block: "nearest" });
}
