import { eventRow, type Feature } from "@/app/registry";
import { JobEnded } from "./JobEnded";
import { Jobs } from "./Jobs";

export default {
  sessionHeader: [{ id: "jobs", order: 80, Component: Jobs }],
  // An end with no text is one that a call's result has shown.
  eventRows: [eventRow("job_ended", JobEnded, ({ text }) => text !== "")],
} satisfies Feature;
