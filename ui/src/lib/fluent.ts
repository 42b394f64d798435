import { FluentBundle, FluentNumber, FluentResource } from "@fluent/bundle";
import { once } from "./once";

export type Values = Record<string, string | number>;

/** Gives nothing if there is no such message, or if it needs a value that is missing. */
export type Format = (id: string, values?: Values) => string | undefined;

/** A port or a line is no quantity, so digits are grouped only where a message says `NUMBER($count)`. */
function ungrouped(values: Values): Record<string, string | FluentNumber> {
  const options = { useGrouping: false, maximumFractionDigits: 20 };
  const entries = Object.entries(values).map(([name, value]) => [
    name,
    typeof value === "number" ? new FluentNumber(value, options) : value,
  ]);
  return Object.fromEntries(entries);
}

/** Formats the messages of some Fluent files, which are parsed as the first one is asked for. */
export function formatter(language: string, sources: string[]): Format {
  const parsed = once(() => {
    const bundle = new FluentBundle(language, {
      // The marks that isolate a value would be copied along with a path or a command.
      useIsolating: false,
      functions: { NUMBER: ([value]) => new FluentNumber(Number(value?.valueOf())) },
    });
    for (const source of sources) bundle.addResource(new FluentResource(source));
    return bundle;
  });
  return (id, values = {}) => {
    const bundle = parsed();
    const pattern = bundle.getMessage(id)?.value;
    if (!pattern) return undefined;
    const errors: Error[] = [];
    const text = bundle.formatPattern(pattern, ungrouped(values), errors);
    return errors.length === 0 ? text : undefined;
  };
}
