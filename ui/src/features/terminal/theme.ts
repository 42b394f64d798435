import type { ITheme } from "@xterm/xterm";

/** The terminal's colours, from the window's tokens as they are now. */
export function currentTheme(): ITheme {
  const style = getComputedStyle(document.documentElement);
  const token = (name: string): string => style.getPropertyValue(`--color-${name}`).trim();
  const [red, green, yellow, blue] = ["failed", "done", "needs", "accent"].map(token);
  return {
    background: token("canvas"),
    foreground: token("ink"),
    cursor: token("accent"),
    cursorAccent: token("canvas"),
    selectionBackground: token("edge"),
    scrollbarSliderBackground: token("edge"),
    red,
    green,
    yellow,
    blue,
    brightRed: red,
    brightGreen: green,
    brightYellow: yellow,
    brightBlue: blue,
  };
}
