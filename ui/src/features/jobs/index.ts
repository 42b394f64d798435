import type { Feature } from "@/app/registry";
import { Jobs } from "./Jobs";

export default { sessionHeader: [{ id: "jobs", order: 80, Component: Jobs }] } satisfies Feature;
