import { clsx } from "clsx";
import { MessageSquarePlus, UnfoldVertical } from "lucide-react";
import { Fragment, type ReactNode, useEffect, useMemo, useRef, useState } from "react";
import type { Diff, DiffLine, Hunk, LineKind } from "@/api/generated";
import { type Block, blocksOf, type NumberedLine, type Piece } from "@/lib/diff";
import { type Token, useHighlight } from "@/lib/highlight";
import { common } from "@/lib/strings";
import { Button } from "./Button";
import { Exact } from "./Exact";

const LINES_UNASKED = 1000;
const LINE_HEIGHT = 20;
const MOST_HANG = 12;

const LOOKS: Record<LineKind, { sign: string; line: string; word: string }> = {
  context: { sign: "", line: "", word: "" },
  added: { sign: "+", line: "bg-added", word: "bg-added-word" },
  removed: { sign: "−", line: "bg-removed", word: "bg-removed-word" },
};

function languageOf(path: string): string | undefined {
  return /\.(\w+)$/.exec(path)?.[1];
}

/** What makes a diff something to review. */
export type DiffTools = {
  /** Goes at the end of the line above a hunk. */
  hunkActions(hunk: Hunk): ReactNode;
  hides(hunk: Hunk): boolean;
  onComment(line: NumberedLine): void;
  below(line: NumberedLine): ReactNode;
};

type DiffProps = {
  diff: Diff;
  path: string;
  /** Side by side. */
  split?: boolean;
  tools?: DiffTools;
  /** Offers the folded context. */
  onUnfold?(): void;
};

/** A diff with syntax colours and changed words. Its lines are drawn as they come near the eye. */
export function DiffView(props: DiffProps): ReactNode {
  const { diff, split = false } = props;
  const [asked, setAsked] = useState(false);
  const total = diff.hunks.reduce((sum, hunk) => sum + hunk.lines.length, 0);
  const held = total > LINES_UNASKED && !asked;
  const blocks = useMemo(() => (held ? [] : blocksOf(diff, split)), [diff, split, held]);
  const container = useRef<HTMLDivElement>(null);
  const seen = useSeen(container, blocks.length);

  if (held) {
    return (
      <div className="p-3 text-center">
        <Button onClick={() => setAsked(true)}>{common("diff-load", { count: total })}</Button>
      </div>
    );
  }
  return (
    <div className="code">
      <div ref={container}>
        {blocks.map((block, index) => (
          // biome-ignore lint/suspicious/noArrayIndexKey: blocks have only their place
          <div key={index} data-block={index}>
            {index === 0 || [-1, 0, 1].some((step) => seen.has(index + step)) ? (
              block.pieces.map((piece) => <HunkPiece key={piece.key} {...props} piece={piece} />)
            ) : (
              <div style={{ height: guessHeight(block, props.tools) }} />
            )}
          </div>
        ))}
      </div>
      {(diff.omitted > 0 || total === 0) && (
        <p className="px-3 py-2 font-sans text-detail text-muted">
          {diff.omitted > 0
            ? common("diff-omitted", { count: diff.omitted })
            : common("diff-empty")}
        </p>
      )}
    </div>
  );
}

function guessHeight({ pieces }: Block, tools?: DiffTools): number {
  const lines = ({ hunk, rows, opens }: Piece): number =>
    Number(opens) + (tools?.hides(hunk) ? 0 : rows.length);
  return pieces.reduce((sum, piece) => sum + lines(piece), 0) * LINE_HEIGHT;
}

/** Which of a container's `count` blocks are in sight. */
function useSeen(container: { current: HTMLElement | null }, count: number): Set<number> {
  const [seen, setSeen] = useState(new Set<number>());
  useEffect(() => {
    if (count < 2) return;
    const visible = new Set<number>();
    const observer = new IntersectionObserver((entries) => {
      for (const { target, isIntersecting } of entries) {
        const index = Number((target as HTMLElement).dataset.block);
        if (isIntersecting) visible.add(index);
        else visible.delete(index);
      }
      setSeen(new Set(visible));
    });
    for (const block of container.current?.children ?? []) observer.observe(block);
    return () => observer.disconnect();
  }, [container, count]);
  return seen;
}

function HunkPiece({ piece, ...props }: DiffProps & { piece: Piece }): ReactNode {
  const { hunk, opens, folded } = piece;
  const { tools, onUnfold } = props;
  const actions = opens && tools?.hunkActions(hunk);
  return (
    <>
      {opens && (folded > 0 || actions) && (
        <div className={clsx("flex items-center bg-panel font-sans", tools && "h-7 pr-3")}>
          {folded > 0 && <Fold count={folded} onUnfold={onUnfold} />}
          <span className="ml-auto flex shrink-0">{actions}</span>
        </div>
      )}
      {!tools?.hides(hunk) && <Lines {...props} rows={piece.rows} />}
    </>
  );
}

function Fold({ count, onUnfold }: { count: number; onUnfold?(): void }): ReactNode {
  return (
    <button
      type="button"
      disabled={!onUnfold}
      onClick={onUnfold}
      className="flex h-6 min-w-0 flex-1 items-center gap-2 pl-6 text-detail whitespace-nowrap text-muted enabled:hover:text-ink"
    >
      <UnfoldVertical className={clsx("mr-2 size-3.5", !onUnfold && "invisible")} />
      {common("diff-folded", { count })}
    </button>
  );
}

function Lines({ rows, path, split, tools }: DiffProps & Pick<Piece, "rows">): ReactNode {
  const column = (side: number): string => rows.map((row) => row[side]?.text ?? "").join("\n");
  const left = useHighlight(column(0), languageOf(path));
  const right = useHighlight(column(1), split ? languageOf(path) : undefined);
  return rows.map(([first, second], index) => (
    <Fragment key={`${first?.old}:${(second ?? first)?.new}`}>
      <div className={clsx(split && "grid grid-cols-2 divide-x")}>
        <Cell line={first} tokens={left[index]} old={split} tools={tools} />
        {split && <Cell line={second} tokens={right[index]} tools={tools} />}
      </div>
      {first && tools?.below(first)}
      {second && second !== first && tools?.below(second)}
    </Fragment>
  ));
}

function Cell(props: {
  line?: NumberedLine;
  tokens?: Token[];
  /** Numbers the line as it was before. */
  old?: boolean;
  tools?: DiffTools;
}): ReactNode {
  const { line, tokens, old, tools } = props;
  if (!line) return <div className="bg-hover" />;
  const number = (old ? line.old : line.new) ?? line.old ?? 0;
  const gutter = "w-10 shrink-0 self-start text-right text-muted select-none";
  return (
    <div className={clsx("group/cell flex min-w-0", LOOKS[line.kind].line)}>
      {tools ? (
        <button
          type="button"
          // Tab passes over unchanged lines.
          tabIndex={line.kind === "context" ? -1 : 0}
          aria-label={common("diff-comment", { line: number })}
          className={clsx(gutter, "relative cursor-pointer hover:text-accent")}
          onClick={() => tools.onComment(line)}
        >
          {number}
          <MessageSquarePlus className="absolute top-0.5 -right-5 hidden text-accent group-hover/cell:block" />
        </button>
      ) : (
        <span className={gutter}>{number}</span>
      )}
      <span
        className={clsx(
          "w-6 shrink-0 text-center text-muted select-none",
          tools && "group-hover/cell:invisible",
        )}
      >
        {LOOKS[line.kind].sign}
      </span>
      <LineText line={line} tokens={tokens} />
    </div>
  );
}

/** One line's text, cut wherever a token or a changed word begins or ends. */
function LineText({ line, tokens }: { line: DiffLine; tokens?: Token[] }): ReactNode {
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
  const hang = hangOf(line.text);
  return (
    <span
      className="min-w-0 flex-1 pr-3 whitespace-pre-wrap wrap-anywhere"
      style={{ paddingLeft: `${hang}ch`, textIndent: `-${hang}ch` }}
    >
      {spans}
    </span>
  );
}

/** How far a wrapped line goes on under its own start. A multiple of the tab size keeps tabs true. */
function hangOf(text: string): number {
  const indent = text.slice(0, text.length - text.trimStart().length).replaceAll("\t", "    ");
  return Math.min(MOST_HANG, 4 * Math.floor(indent.length / 4) + 4);
}

/** `+12 −4` */
export function DiffStat({ added, removed }: { added: number; removed: number }): ReactNode {
  return (
    <span
      role="img"
      aria-label={common("diff-stat", { added, removed })}
      className="inline-flex shrink-0 gap-1.5 text-detail tabular-nums"
    >
      {added > 0 && <span className="text-done">+{added}</span>}
      {removed > 0 && <span className="text-failed">−{removed}</span>}
    </span>
  );
}
