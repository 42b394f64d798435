import {
  QueryClient,
  type QueryFilters,
  type UseMutationResult,
  type UseQueryOptions,
  type UseQueryResult,
  useMutation,
  useQuery,
} from "@tanstack/react-query";
import { toastError } from "@/components/Toasts";
import type { ApiError } from "./error";
import type { Operations } from "./generated";
import type { QueryName } from "./topics";
import { host } from "./transport";

export type Operation = keyof Operations;
export type Input<Name extends Operation> = Operations[Name]["input"];
export type Output<Name extends Operation> = Operations[Name]["output"];

type QueryOptions<Name extends Operation> = UseQueryOptions<Output<Name>, ApiError>;

/** Answers stay good until a signal says otherwise. The engine is reachable with no internet. */
export const queryClient = new QueryClient({
  defaultOptions: {
    queries: { staleTime: Number.POSITIVE_INFINITY, retry: false, networkMode: "always" },
    mutations: { networkMode: "always" },
  },
});

export function call<Name extends Operation>(
  name: Name,
  input: Input<Name>,
  abandon?: AbortSignal,
): Promise<Output<Name>> {
  return host.call(name, input, abandon) as Promise<Output<Name>>;
}

export function operationQuery<Name extends QueryName>(
  name: Name,
  input: Input<Name>,
): QueryOptions<Name> {
  return { queryKey: [name, input], queryFn: () => call(name, input) };
}

/** Reads an operation, and again on each cause that `topics.ts` declares for it. */
export function useOperation<Name extends QueryName>(
  name: Name,
  input: Input<Name>,
  options?: Omit<QueryOptions<Name>, "queryKey" | "queryFn">,
): UseQueryResult<Output<Name>, ApiError> {
  return useQuery({ ...operationQuery(name, input), ...options });
}

/** Reads queries again. A first read that is under way may be out of date, so another follows it. */
export async function reread(filters: QueryFilters): Promise<void> {
  const underWay = queryClient.getQueryCache().findAll({ ...filters, fetchStatus: "fetching" });
  const first = underWay.filter(({ state }) => state.data === undefined);
  for (const { promise, queryKey } of first) {
    const again = () => queryClient.invalidateQueries({ queryKey, exact: true });
    void promise?.then(again, again);
  }
  await queryClient.invalidateQueries(filters);
}

export function refresh(): Promise<void> {
  return reread({});
}

/** These write only to the engine's database, so a signal tells exactly what they changed. */
const ANNOUNCED = /^(bot|board|goal|group|inbox|memory|message|proposal|rule|team|trigger)\//;

/** Runs an operation that changes something. Unless that is announced, all on screen is read again. */
export async function change<Name extends Operation>(
  name: Name,
  input: Input<Name>,
): Promise<Output<Name>> {
  try {
    return await call(name, input);
  } finally {
    if (!ANNOUNCED.test(name)) void refresh();
  }
}

/** `change` for a button or a menu: a failure becomes a toast, and `undefined`. */
export function act<Name extends Operation>(
  name: Name,
  input: Input<Name>,
): Promise<Output<Name> | undefined> {
  return change(name, input).catch(toastError);
}

/** `change` for a form, which shows its progress and its error in place. */
export function useChange<Name extends Operation>(
  name: Name,
): UseMutationResult<Output<Name>, ApiError, Input<Name>> {
  return useMutation({ mutationFn: (input: Input<Name>) => change(name, input), gcTime: 0 });
}
