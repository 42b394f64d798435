import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { cacheOf, LOCAL } from "@/api/machines";
import { common } from "@/lib/strings";
import { ErrorState, Loading } from "./States";
import { toast, toastError } from "./Toasts";

type Component = (props: object) => ReactNode;

let count = 0;

/** A browser remembers that a module failed to load, and a newer server no longer has it. */
const reload = (): void => location.reload();

/**
 * A module's component, whose code is loaded when it is first drawn. `React.lazy` would hold it
 * back for 300 ms.
 */
export function deferred<Module, Name extends keyof Module>(
  load: () => Promise<Module>,
  name: Name,
): Module[Name] {
  const code = {
    queryKey: ["code", count++],
    queryFn: async () => ({ Component: (await load())[name] as Component }),
    staleTime: "static" as const,
    gcTime: Number.POSITIVE_INFINITY,
  };
  // biome-ignore lint/correctness/noComponentHookFactories: it is called once, at a module's top
  function Deferred(props: object): ReactNode {
    const { data, error } = useQuery(code, cacheOf(LOCAL));
    if (data) return <data.Component {...props} />;
    return error ? <ErrorState error={common("unloaded")} onRetry={reload} /> : <Loading />;
  }
  return Deferred as Module[Name];
}

type InputOf<Action> = Action extends (...input: infer Input) => unknown ? Input : never;

/** A module's function, such as one that opens a dialog, whose code is loaded when it is called. */
export function deferredAction<Module, Name extends keyof Module>(
  load: () => Promise<Module>,
  name: Name,
): (...input: InputOf<Module[Name]>) => void {
  return (...input) =>
    void load()
      .then(
        (module) => (module[name] as (...input: unknown[]) => unknown)(...input),
        () => toast(common("unloaded"), { label: common("retry"), run: reload }),
      )
      .catch(toastError);
}
