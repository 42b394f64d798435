/** Focuses an element, unless something else has the focus. */
export function offerFocus(element: Element | null): void {
  if (document.activeElement === document.body && element instanceof HTMLElement) element.focus();
}
