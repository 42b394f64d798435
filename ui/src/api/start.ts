import { operationQuery, queryClient } from "./client";
import { sessionsQuery } from "./sessions";
import { followEngine } from "./signals";

followEngine();

/** What the first screen shows. It is asked for at once, so the engine works while the page loads. */
export const firstAnswers: Promise<unknown> = Promise.all([
  queryClient.prefetchQuery(sessionsQuery),
  queryClient.prefetchQuery(operationQuery("settings/get", {})),
  queryClient.prefetchQuery(operationQuery("app/info", {})),
  queryClient.prefetchQuery(operationQuery("workspace/list", {})),
  queryClient.prefetchQuery(operationQuery("inbox/list", {})),
]);
