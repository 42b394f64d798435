/** A module of several functions, far enough apart that a change to each is a hunk of its own. */
export const TIDES = `import { stations } from "./stations.js";

const CYCLE_HOURS = 12;

/** The height of the water at a station, in metres. */
export function heightAt(name, time) {
  const { mean, range, lastHigh } = stations[name];
  const hours = (time - lastHigh) / 3_600_000;
  return mean + (range / 2) * Math.cos((2 * Math.PI * hours) / CYCLE_HOURS);
}

/** Whether a boat of this draught can enter. */
export function canEnter(name, time, draught) {
  const depth = stations[name].depth + heightAt(name, time);
  return depth > draught;
}

/** The next high water after a time. */
export function nextHigh(name, time) {
  const cycle = CYCLE_HOURS * 3_600_000;
  const { lastHigh } = stations[name];
  return lastHigh + Math.ceil((time - lastHigh) / cycle) * cycle;
}

export function formatHeight(metres) {
  return metres + " m";
}
`;

type Change = { old: string; new: string };

export const CYCLE: Change = { old: "CYCLE_HOURS = 12;", new: "CYCLE_HOURS = 12.42;" };
export const MARGIN: Change = { old: "depth > draught;", new: "depth > draught + 0.5;" };
export const FORMAT: Change = { old: 'metres + " m"', new: 'metres.toFixed(2) + " m"' };

export function tidesWith(...changes: Change[]): string {
  return changes.reduce((text, change) => text.replace(change.old, change.new), TIDES);
}

export function editTides(change: Change): [string, object] {
  return ["edit", { path: "src/tides.js", ...change }];
}
