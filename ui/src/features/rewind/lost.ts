import type { Skipped } from "@/api/generated";
import { t } from "./strings";

/** The path that stands for all of a turn's files. */
const EVERYTHING = ".";
const MOST_NAMED = 5;

export function isLost({ changed, reason }: Skipped): boolean {
  return changed && reason !== "rebuildable";
}

export function nameOf({ path }: Skipped): string {
  return path === EVERYTHING ? t("everything") : path;
}

/** One line that names what a rewind did not bring back. */
export function lostLine(lost: Skipped[]): string {
  const first = lost.slice(0, MOST_NAMED).map(nameOf).join(", ");
  const count = lost.length - MOST_NAMED;
  return t("lost-line", { names: count > 0 ? t("lost-more", { names: first, count }) : first });
}
