import { clsx } from "clsx";
import { UnfoldVertical } from "lucide-react";
import { Fragment, memo, type ReactNode, useEffect, useMemo, useState } from "react";
import type { Diff, DiffLine, Hunk, LineKind } from "@/api/generated";
import { type Token, useHighlight } from "@/lib/highlight";
import { common } from "@/lib/strings";
import { Button } from "./Button";
import { Exact } from "./Exact";

const LINES_UNASKED = 1000;
const CHUNK_LINES = 100;

export type NumberedLine = DiffLine & { old?: number; new?: number };

/** Lines that are drawn together. `folded` unchanged ones lie before them. */
type Chunk = { folded: number; lines: NumberedLine[] };

const LOOKS: Record<LineKind, { sign: string; line: string; word: string }> = {
  context: { sign: "", line: "", word: "" },
  added: { sign: "+", line: "bg-added", word: "bg-added-word" },
  removed: { sign: "−", line: "bg-removed", word: "bg-removed-word" },
};

export function numberLines(hunk: Hunk): NumberedLine[] {
  let [old, next] = [hunk.old_start, hunk.new_start];
  return hunk.lines.map((line) => ({
    ...line,
    old: line.kind === "added" ? undefined : old++,
    new: line.kind === "removed" ? undefined : next++,
  }));
}

function chunksOf(diff: Diff): Chunk[] {
  const chunks: Chunk[] = [];
  let shownUntil = 1;
  for (const hunk of diff.hunks) {
    const lines = numberLines(hunk);
    for (let start = 0; start < lines.length; start += CHUNK_LINES) {
      const folded = start === 0 ? hunk.old_start - shownUntil : 0;
      chunks.push({ folded, lines: lines.slice(start, start + CHUNK_LINES) });
    }
    shownUntil = hunk.old_start + lines.filter(({ kind }) => kind !== "added").length;
  }
  return chunks;
}

/** How many of `total` chunks to draw: one more each frame, so that no diff stalls the page. */
function useGrowingCount(total: number): number {
  const [count, setCount] = useState(2);
  useEffect(() => {
    if (count >= total) return;
    const frame = requestAnimationFrame(() => setCount(count + 1));
    return () => cancelAnimationFrame(frame);
  }, [count, total]);
  return count;
}

export function languageOf(path: string): string | undefined {
  return /\.(\w+)$/.exec(path)?.[1];
}

/** A unified diff with syntax colours and changed words. `onUnfold` offers the folded context. */
export function DiffView(props: { diff: Diff; path: string; onUnfold?(): void }): ReactNode {
  const { diff, path, onUnfold } = props;
  const [asked, setAsked] = useState(false);
  const chunks = useMemo(() => chunksOf(diff), [diff]);
  const total = diff.hunks.reduce((sum, hunk) => sum + hunk.lines.length, 0);
  const held = total > LINES_UNASKED && !asked;
  const count = useGrowingCount(held ? 0 : chunks.length);

  if (held) {
    return (
      <div className="p-3 text-center">
        <Button onClick={() => setAsked(true)}>{common("diff.load", { count: total })}</Button>
      </div>
    );
  }
  return (
    <div className="code">
      {chunks.slice(0, count).map(({ folded, lines }) => (
        <Fragment key={`${lines[0]?.old}:${lines[0]?.new}`}>
          {folded > 0 && <Fold count={folded} onUnfold={onUnfold} />}
          <Lines lines={lines} language={languageOf(path)} lazy={total > LINES_UNASKED} />
        </Fragment>
      ))}
      {(diff.omitted > 0 || total === 0) && (
        <p className="px-3 py-2 font-sans text-detail text-muted">
          {diff.omitted > 0
            ? common("diff.omitted", { count: diff.omitted })
            : common("diff.empty")}
        </p>
      )}
    </div>
  );
}

function Fold({ count, onUnfold }: { count: number; onUnfold?(): void }): ReactNode {
  return (
    <button
      type="button"
      disabled={!onUnfold}
      onClick={onUnfold}
      className="flex h-6 w-full items-center gap-2 bg-panel pl-6 font-sans text-detail text-muted enabled:hover:text-ink"
    >
      <UnfoldVertical className={clsx("mr-2 size-3.5", !onUnfold && "invisible")} />
      {common("diff.folded", { count })}
    </button>
  );
}

const Lines = memo(function Lines(props: {
  lines: NumberedLine[];
  language?: string;
  lazy: boolean;
}): ReactNode {
  const { lines, language, lazy } = props;
  const tokens = useHighlight(lines.map(({ text }) => text).join("\n"), language);
  return (
    <div
      className={clsx(lazy && "[content-visibility:auto]")}
      style={{ containIntrinsicHeight: `auto ${lines.length * 20}px` }}
    >
      {lines.map((line, index) => (
        <div key={`${line.old}:${line.new}`} className={clsx("flex", LOOKS[line.kind].line)}>
          <span className="w-10 shrink-0 text-right text-muted select-none">
            {line.new ?? line.old}
          </span>
          <span className="w-6 shrink-0 text-center text-muted select-none">
            {LOOKS[line.kind].sign}
          </span>
          <LineText line={line} tokens={tokens[index]} />
        </div>
      ))}
    </div>
  );
});

/** One line's text, cut wherever a token or a changed word begins or ends. */
export function LineText({ line, tokens }: { line: DiffLine; tokens?: Token[] }): ReactNode {
  const edges = line.marks.flat();
  const spans: ReactNode[] = [];
  let start = 0;
  for (const { text, style } of tokens ?? [{ text: line.text }]) {
    const end = start + text.length;
    for (const cut of [...edges.filter((edge) => edge > start && edge < end), end]) {
      if (cut === start) continue;
      const marked = line.marks.some(([from, to]) => from <= start && start < to);
      spans.push(
        <span
          key={start}
          style={style}
          className={clsx(style && "syntax", marked && LOOKS[line.kind].word)}
        >
          <Exact text={line.text.slice(start, cut)} />
        </span>,
      );
      start = cut;
    }
  }
  return <span className="min-w-0 flex-1 pr-3 whitespace-pre-wrap wrap-anywhere">{spans}</span>;
}

/** `+12 −4` */
export function DiffStat({ added, removed }: { added: number; removed: number }): ReactNode {
  return (
    <span
      role="img"
      aria-label={common("diff.stat", { added, removed })}
      className="inline-flex shrink-0 gap-1.5 text-detail tabular-nums"
    >
      {added > 0 && <span className="text-done">+{added}</span>}
      {removed > 0 && <span className="text-failed">−{removed}</span>}
    </span>
  );
}
