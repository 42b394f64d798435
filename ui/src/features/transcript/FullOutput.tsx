import { keepPreviousData } from "@tanstack/react-query";
import { type ReactNode, useDeferredValue, useState } from "react";
import { useOperation } from "@/api/client";
import type { OutputLine } from "@/api/generated";
import { Button } from "@/components/Button";
import { Dialog, DialogActions, openDialog } from "@/components/Dialog";
import { Input } from "@/components/Form";
import { Loaded } from "@/components/States";
import { scrollable } from "@/lib/scrollable";
import { t } from "./strings";

/** How many lines are shown before one that was picked from a filtered list. */
const LINES_BEFORE = 5;

/** Shows all of an output of which the model got only the start and the end. */
export function showFullOutput(name: string): void {
  openDialog((close) => <FullOutput name={name} onClose={close} />);
}

function FullOutput({ name, onClose }: { name: string; onClose(): void }): ReactNode {
  const [filter, setFilter] = useState("");
  // The first line of each page that was passed. A filter makes pages of uneven spans.
  const [starts, setStarts] = useState([1]);
  const query = useOperation(
    "output/read",
    { name, from: starts.at(-1) ?? 1, containing: useDeferredValue(filter) },
    { placeholderData: keepPreviousData, gcTime: 0 },
  );
  const show = (containing: string, from: number): void => {
    setFilter(containing);
    setStarts(from > 1 ? [1, from] : [1]);
  };
  return (
    <Dialog wide title={t("output-title")} description={query.data?.path} onClose={onClose}>
      <Input
        type="search"
        className="shrink-0"
        aria-label={t("output-filter")}
        placeholder={t("output-filter")}
        value={filter}
        onChange={({ target }) => show(target.value, 1)}
      />
      <Loaded query={query}>
        {({ lines, next, total_lines: total }) => (
          <>
            <Lines
              key={lines[0]?.number}
              lines={lines}
              onPick={filter ? (number) => show("", number - LINES_BEFORE) : undefined}
            />
            <DialogActions>
              <span className="mr-auto text-muted tabular-nums">{spanOf(lines, total)}</span>
              <Button disabled={starts.length === 1} onClick={() => setStarts(starts.slice(0, -1))}>
                {t("output-previous")}
              </Button>
              <Button disabled={next === null} onClick={() => next && setStarts([...starts, next])}>
                {t("output-next")}
              </Button>
            </DialogActions>
          </>
        )}
      </Loaded>
    </Dialog>
  );
}

function spanOf(lines: OutputLine[], total: number): string {
  const first = lines[0]?.number;
  const last = lines.at(-1)?.number;
  return first && last ? t("output-lines", { first, last, total }) : t("output-none");
}

function Lines(props: {
  lines: OutputLine[];
  onPick: ((number: number) => void) | undefined;
}): ReactNode {
  const { lines, onPick } = props;
  return (
    <div ref={scrollable} className="h-[50vh] overflow-y-auto rounded-control bg-panel">
      <ol className="code px-3 py-2">
        {lines.map(({ number, text }) => (
          <li key={number} className="flex items-start gap-3">
            {onPick ? (
              <button
                type="button"
                className="w-14 shrink-0 text-right text-accent hover:underline"
                onClick={() => onPick(number)}
              >
                {number}
              </button>
            ) : (
              <span className="w-14 shrink-0 text-right text-muted select-none">{number}</span>
            )}
            <span className="min-w-0 whitespace-pre-wrap wrap-anywhere">{text}</span>
          </li>
        ))}
      </ol>
    </div>
  );
}
