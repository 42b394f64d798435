const MAC: boolean = /Mac|iPhone|iPad/.test(navigator.platform);

const NAMES: Record<string, string> = {
  mod: MAC ? "⌘" : "Ctrl",
  alt: MAC ? "⌥" : "Alt",
  shift: MAC ? "⇧" : "Shift",
  enter: "Enter",
  escape: "Esc",
  arrowup: "↑",
  arrowdown: "↓",
};

/** `mod+k` as the caps to press. */
export function keyCaps(keys: string): string[] {
  return keys.split("+").map((key) => NAMES[key] ?? key.toUpperCase());
}

/** The letter on the key, also where the layout or a Mac's Option key types another. */
function keyOf(event: KeyboardEvent): string {
  const place = /^Key([A-Z])$/.exec(event.code)?.[1];
  return (place && !/^[ -~]$/.test(event.key) ? place : event.key).toLowerCase();
}

export function matchesKeys(event: KeyboardEvent, keys: string): boolean {
  const parts = keys.split("+");
  const key = parts.at(-1) ?? "";
  // Many layouts need Shift to type a sign such as `/`.
  const isSign = /^[^a-z]$/.test(key);
  return (
    keyOf(event) === key &&
    (MAC ? event.metaKey : event.ctrlKey) === parts.includes("mod") &&
    event.altKey === parts.includes("alt") &&
    (isSign || event.shiftKey === parts.includes("shift"))
  );
}
