const AFTER_COMPOSITION_MS = 50;
const PAUSE_MS = 500;

let composedAt = Number.NEGATIVE_INFINITY;
let typedAt = Number.NEGATIVE_INFINITY;

/**
 * Keeps the Enter that confirms an input method's candidate, and the Esc that drops it, from every
 * field and form. WebKit sends that key just after `compositionend`, marked only by code 229, and
 * some input methods mark the next, real Enter in the same way: so the time decides.
 */
function guardComposition(event: KeyboardEvent): void {
  if (event.key !== "Enter" && event.key !== "Escape") return;
  const justComposed = performance.now() - composedAt < AFTER_COMPOSITION_MS;
  if (!event.isComposing && !justComposed) return;
  event.stopImmediatePropagation();
  if (!event.isComposing) event.preventDefault();
  composedAt = Number.NEGATIVE_INFINITY;
}

export function watchTyping(): void {
  addEventListener("keydown", guardComposition, true);
  addEventListener("compositionend", () => (composedAt = performance.now()), true);
  addEventListener("input", () => (typedAt = performance.now()), true);
}

/** Whether a key pressed now is meant, and not a slip in the middle of a sentence. */
export function typingHasPaused(): boolean {
  return performance.now() - typedAt >= PAUSE_MS;
}
