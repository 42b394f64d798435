import { replaceEqualDeep } from "@tanstack/react-query";
import { useEffect, useRef, useState } from "react";

/** Draw it as `<span className="syntax" style={style}>`. */
export type Token = { text: string; style?: Record<string, string> };
export type HighlightRequest = { id: number; code: string; language: string };
export type HighlightReply = { id: number; lines: Token[][] | null };

const MAX_CHARACTERS = 200_000;
/** Between two colourings of code that grows. Without it, a stream keeps a core busy. */
const PAUSE_MS = 150;
const pending = new Map<number, (lines: Token[][] | null) => void>();
let worker: Worker | undefined;
let nextId = 0;

function startWorker(): Worker {
  const started = new Worker(new URL("./highlight.worker.ts", import.meta.url), { type: "module" });
  started.onmessage = ({ data }: MessageEvent<HighlightReply>) => {
    pending.get(data.id)?.(data.lines);
    pending.delete(data.id);
  };
  // Its script does not load while the server is away. Code stays plain until the next try.
  started.onerror = () => {
    started.terminate();
    worker = undefined;
    for (const resolve of pending.values()) resolve(null);
    pending.clear();
  };
  return started;
}

function highlight(code: string, language: string): Promise<Token[][] | null> {
  const request: HighlightRequest = { id: nextId++, code, language: language.toLowerCase() };
  worker ??= startWorker();
  worker.postMessage(request);
  return new Promise((resolve) => pending.set(request.id, resolve));
}

/**
 * The tokens of each line, from a worker, so that no grammar ever stalls the page. `language` is a
 * name or a file's extension. A line that has no colours yet is one plain token.
 */
export function useHighlight(code: string, language?: string): Token[][] {
  const [coloured, setColoured] = useState<Token[][] | null>(null);
  const queue = useRef<Promise<void>>(Promise.resolve());

  useEffect(() => {
    if (!language || code.length > MAX_CHARACTERS) return;
    let wanted = true;
    queue.current = queue.current.then(async () => {
      if (!wanted) return;
      const lines = await highlight(code, language);
      // A line that is as before stays the same object, and so is not drawn again.
      setColoured((before) => replaceEqualDeep(before, lines));
      await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
    });
    return () => {
      wanted = false;
    };
  }, [code, language]);

  return code.split("\n").map((text, index) => {
    const tokens = coloured?.[index];
    return tokens?.map((token) => token.text).join("") === text ? tokens : [{ text }];
  });
}
