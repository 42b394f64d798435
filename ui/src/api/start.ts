import { operationQuery } from "./client";
import { cacheOf, LOCAL } from "./machines";
import { sessionsQuery } from "./sessions";
import { followEngine } from "./signals";

followEngine();

const cache = cacheOf(LOCAL);

/** What the first screen shows. It is asked for at once, so the engine works while the page loads. */
export const firstAnswers: Promise<unknown> = Promise.all([
  cache.prefetchQuery(sessionsQuery),
  cache.prefetchQuery(operationQuery("settings/get", {})),
  cache.prefetchQuery(operationQuery("app/info", {})),
  cache.prefetchQuery(operationQuery("workspace/list", {})),
  cache.prefetchQuery(operationQuery("inbox/list", {})),
  cache.prefetchQuery(operationQuery("remote/list", {})),
]);
