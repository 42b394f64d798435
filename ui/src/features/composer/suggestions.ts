import { keepPreviousData } from "@tanstack/react-query";
import { useOperation } from "@/api/client";
import type { ComposerTarget, SlashCommand } from "@/app/registry";
import { bestMatches } from "@/lib/fuzzy";
import { commandsFor } from "./send";

const SHOWN = 30;

/** The `@file` or `/command` that is being typed, from its sign to the caret. */
export type Trigger = { sign: "@" | "/"; start: number; query: string };

export type Suggestion = { id: string } & ({ file: string } | { command: SlashCommand });

export function triggerAt(text: string, caret: number): Trigger | undefined {
  const before = text.slice(0, caret);
  const start = before.search(/(?<!\S)\S*$/);
  const [sign, query] = [before[start], before.slice(start + 1)];
  if (sign === "@" || (sign === "/" && start === 0)) return { sign, start, query };
  return undefined;
}

export function useSuggestions(target: ComposerTarget, trigger?: Trigger): Suggestion[] {
  const files = useOperation(
    "file/search",
    { workspace: target.workspace, query: trigger?.query ?? "" },
    { enabled: trigger?.sign === "@", placeholderData: keepPreviousData, gcTime: 0 },
  );
  if (!trigger) return [];
  if (trigger.sign === "@")
    return (files.data ?? []).slice(0, SHOWN).map((file) => ({ id: file, file }));
  const commands = bestMatches(commandsFor(target), trigger.query, ({ name }) => name);
  return commands.map((command) => ({ id: command.name, command }));
}
