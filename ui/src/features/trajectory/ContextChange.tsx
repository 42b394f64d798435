import type { ReactNode } from "react";
import type { Event } from "@/api/generated";
import type { Seq } from "@/api/log";
import type { EventOf } from "@/app/registry";
import { formatNumber } from "@/lib/format";
import { gistOf, nameOf } from "./describe";
import { t } from "./strings";
import { contextChange, latest, type Trace } from "./trace";

const GIST_CHARACTERS = 600;

/** How new instructions and tools differ from those before them. */
function difference(trace: Trace, event: EventOf<"context_set">): string {
  const before = latest(trace, event.parent, "context_set");
  if (!before) return gistOf(event);
  const linesOf = ({ instructions, tools }: typeof event): string[] => [
    ...tools.map(({ name, description }) => `${name}: ${description}`),
    ...instructions.split("\n"),
  ];
  const only = (sign: string, lines: string[], others: string[]): string[] =>
    lines.filter((line) => !others.includes(line)).map((line) => `${sign} ${line}`);
  const [old, now] = [linesOf(before), linesOf(event)];
  return [...only("−", old, now), ...only("+", now, old)].join("\n");
}

type ChangeProps = { trace: Trace; event: EventOf<"model_replied">; onSelect(seq: Seq): void };

/** What a step's request held that the one before did not. */
export function ContextChange({ trace, event, onSelect }: ChangeProps): ReactNode {
  const { before, added } = contextChange(trace, event);
  const [was, now] = [before, event].map((it) => it?.reply.usage?.input_tokens);
  const text = (it: Event): string =>
    it.type === "context_set" ? difference(trace, it) : gistOf(it);
  const label = (it: Event): string =>
    it.type === "compacted" ? t("change-compacted", { count: it.replaced }) : nameOf(it);
  return (
    <>
      <p className="text-muted">
        {before
          ? t("change-since", { number: trace.bySeq.get(before.seq)?.step ?? 0 })
          : t("change-first")}{" "}
        {was !== undefined &&
          now !== undefined &&
          t("change-tokens", { was: formatNumber(was), now: formatNumber(now) })}
      </p>
      <ul className="flex flex-col gap-1">
        {added.map((it) => (
          <li key={it.seq}>
            <button
              type="button"
              className="w-full rounded-control bg-added px-3 py-1.5 text-left"
              onClick={() => onSelect(it.seq)}
            >
              <span className="font-medium">+ {label(it)}</span>
              <span className="code line-clamp-4 whitespace-pre-wrap wrap-anywhere">
                {text(it).slice(0, GIST_CHARACTERS)}
              </span>
            </button>
          </li>
        ))}
      </ul>
    </>
  );
}
