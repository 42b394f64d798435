import type { Feature } from "@/app/registry";
import { Watcher } from "./Watcher";

export default { overlays: [{ id: "notifications", Component: Watcher }] } satisfies Feature;
