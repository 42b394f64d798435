import type { Page } from "playwright-core";

/** The longest that the page's thread was kept from a 4 ms timer while `work` ran. */
export async function longestStall(page: Page, work: () => Promise<void>): Promise<number> {
  const watch = await page.evaluateHandle(() => {
    const state = { last: performance.now(), longest: 0, timer: 0 };
    state.timer = window.setInterval(() => {
      const now = performance.now();
      state.longest = Math.max(state.longest, now - state.last);
      state.last = now;
    }, 4);
    return state;
  });
  await work();
  return watch.evaluate(({ timer, longest }) => {
    clearInterval(timer);
    return longest;
  });
}

export function printFigures(figures: Record<string, number>): void {
  for (const [name, value] of Object.entries(figures)) {
    process.stdout.write(`${name.padEnd(54)}${value.toFixed(2).padStart(8)}\n`);
  }
}
