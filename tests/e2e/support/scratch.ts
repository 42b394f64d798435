import { existsSync, mkdirSync, mkdtempSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";

/** The sandbox replaces these with empty folders, so a write that escaped to one would go unseen. */
const HIDDEN = ["/dev", "/run", "/tmp", "/var/tmp", "/private/tmp", "/private/var/tmp"];
/** Git and Cargo search upwards for these, and would take a test's project for a part of theirs. */
const PROJECT_MARKERS = [".git", "Cargo.toml"];

/** A new, empty folder, in the place that `tests/src/scratch.rs` chooses. */
export function scratchFolder(): string {
  const base = candidates().find(suits);
  if (!base)
    throw new Error(
      "Tests need a writable folder outside /tmp, every repository and every Cargo workspace, " +
        `and none of ${candidates().join(", ")} is one. Name one in TILLER_TEST_DIR.`,
    );
  mkdirSync(base, { recursive: true });
  return realpathSync(mkdtempSync(join(base, "e2e-")));
}

function candidates(): string[] {
  const { TILLER_TEST_DIR, XDG_CACHE_HOME } = process.env;
  if (TILLER_TEST_DIR) return [resolve(TILLER_TEST_DIR)];
  const caches = [XDG_CACHE_HOME, join(homedir(), ".cache"), "/var/cache"];
  return caches.flatMap((cache) => (cache ? resolve(cache, "tiller-tests") : []));
}

function suits(folder: string): boolean {
  const existing = realpathSync(ancestors(folder).find(existsSync) ?? folder);
  const isProject = (path: string): boolean =>
    PROJECT_MARKERS.some((marker) => existsSync(join(path, marker)));
  return !ancestors(existing).some((path) => HIDDEN.includes(path) || isProject(path));
}

function ancestors(path: string): string[] {
  return dirname(path) === path ? [path] : [path, ...ancestors(dirname(path))];
}
