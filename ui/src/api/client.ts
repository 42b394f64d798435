import {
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
import { cacheOf, LOCAL, type Machine, machineOf, shownMachine, useMachine } from "./machines";
import type { QueryName } from "./topics";
import { host } from "./transport";

export type Operation = keyof Operations;
export type Input<Name extends Operation> = Operations[Name]["input"];
export type Output<Name extends Operation> = Operations[Name]["output"];

type QueryOptions<Name extends Operation> = UseQueryOptions<Output<Name>, ApiError>;

/** The settings of the window itself, which are this machine's whichever one is shown. */
export const LOCAL_SETTINGS = ["window", "voice", "updates", "remotes"] as const;

function staysLocal(name: Operation, input: unknown): boolean {
  const [setting] = name === "settings/set" ? (input as Input<"settings/set">).path : [];
  return /^(remote|voice)\//.test(name) || LOCAL_SETTINGS.some((local) => local === setting);
}

export function callOn<Name extends Operation>(
  machine: Machine,
  name: Name,
  input: Input<Name>,
  abandon?: AbortSignal,
): Promise<Output<Name>> {
  const answer =
    machine === LOCAL || staysLocal(name, input)
      ? host.call(name, input, abandon)
      : host.call("remote/call", { remote: machine, operation: name, input }, abandon);
  return answer as Promise<Output<Name>>;
}

/** Calls the machine on screen. Work of several steps may outlast that, and uses `callOn`. */
export function call<Name extends Operation>(
  name: Name,
  input: Input<Name>,
): Promise<Output<Name>> {
  return callOn(shownMachine(), name, input);
}

export function operationQuery<Name extends QueryName>(
  name: Name,
  input: Input<Name>,
): QueryOptions<Name> {
  return {
    queryKey: [name, input],
    queryFn: ({ client }) => callOn(machineOf(client), name, input),
  };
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
export async function reread(filters: QueryFilters, machine = shownMachine()): Promise<void> {
  const cache = cacheOf(machine);
  const underWay = cache.getQueryCache().findAll({ ...filters, fetchStatus: "fetching" });
  const first = underWay.filter(({ state }) => state.data === undefined);
  for (const { promise, queryKey } of first) {
    const again = () => cache.invalidateQueries({ queryKey, exact: true });
    void promise?.then(again, again);
  }
  await cache.invalidateQueries(filters);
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
  machine = shownMachine(),
): Promise<Output<Name>> {
  try {
    return await callOn(machine, name, input);
  } finally {
    if (!ANNOUNCED.test(name)) void reread({}, staysLocal(name, input) ? LOCAL : machine);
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
  const machine = useMachine();
  return useMutation({
    mutationFn: (input: Input<Name>) => change(name, input, machine),
    gcTime: 0,
  });
}
