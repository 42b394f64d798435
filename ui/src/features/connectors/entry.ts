import type { ConnectorKind } from "@/api/generated";
import { COMMAS, entriesOf } from "@/lib/fields";
import { t } from "./strings";

/** What the form of a new connector holds. Each kind reads only some of it. */
export type Typed = {
  kind: ConnectorKind;
  target: string;
  variables: string;
  baseUrl: string;
  tags: string;
  readsOnly: boolean;
  tokenUrl: string;
  clientId: string;
  scope: string;
  certificate: string;
};

/** A command's words. Quotes keep spaces; a backslash is itself, as Windows paths need. */
export function wordsOf(line: string): string[] {
  const words = line.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? [];
  return words.map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
}

function variablesOf(text: string): Record<string, string> {
  return Object.fromEntries(
    entriesOf(text).map((line, index) => {
      const [, name, value] = /^(\w+)=(.*)$/.exec(line) ?? [];
      if (!name) throw new Error(t("variables-bad", { line: index + 1 }));
      return [name, value ?? ""];
    }),
  );
}

/** An entry of `mcpServers`. `token` says where the token is kept, and never is it. */
export function entryOf(typed: Typed, token?: string): object {
  const target = typed.target.trim();
  if (typed.kind === "stdio") {
    const [command, ...args] = wordsOf(target);
    return { command, args, env: variablesOf(typed.variables) };
  }
  if (typed.kind === "http") {
    return { type: "http", url: target, headers: token && { Authorization: `Bearer ${token}` } };
  }
  const given = (text: string): string | undefined => text.trim() || undefined;
  return {
    type: "openapi",
    spec: target,
    baseUrl: given(typed.baseUrl),
    token,
    tokenUrl: given(typed.tokenUrl),
    clientId: given(typed.clientId),
    scope: given(typed.scope),
    certificate: given(typed.certificate),
    tags: entriesOf(typed.tags, COMMAS),
    methods: typed.readsOnly ? ["GET"] : undefined,
  };
}
