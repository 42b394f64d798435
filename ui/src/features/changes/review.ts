import { create } from "zustand";
import { persist } from "zustand/middleware";
import type { FileDiff, Hunk, ReviewScope, SessionId } from "@/api/generated";
import type { NumberedLine } from "@/lib/diff";

/** A remark on a line, which waits to be sent. */
export type Comment = { path: string; line: NumberedLine; text: string };

/** What the person has done in one session's Changes tab. The engine knows none of it. */
export type Review = {
  scope?: ReviewScope;
  /** For each file, the marks of the changes that were kept. */
  kept: Record<string, string[]>;
  comments: Comment[];
};

const FRESH: Review = { kept: {}, comments: [] };
const REMEMBERED_SESSIONS = 50;

type Reviews = { split: boolean; sessions: [SessionId, Review][] };

export const useReviews = create<Reviews>()(
  persist((): Reviews => ({ split: false, sessions: [] }), { name: "tiller.review" }),
);

function reviewOf({ sessions }: Reviews, session: SessionId): Review {
  return sessions.find(([id]) => id === session)?.[1] ?? FRESH;
}

export function useReview<Part>(session: SessionId, pick: (review: Review) => Part): Part {
  return useReviews((reviews) => pick(reviewOf(reviews, session)));
}

export function editReview(session: SessionId, edit: (review: Review) => Partial<Review>): void {
  useReviews.setState((reviews) => {
    const before = reviewOf(reviews, session);
    const others = reviews.sessions.filter(([id]) => id !== session).slice(-REMEMBERED_SESSIONS);
    return { sessions: [...others, [session, { ...before, ...edit(before) }]] };
  });
}

/** FNV-1a. */
function digest(text: string): string {
  let hash = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) {
    hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  }
  return (hash >>> 0).toString(36);
}

const hunkMarks = new WeakMap<Hunk, string[]>();

/**
 * A mark for each run of changed lines. It does not depend on how much context is unfolded, and it
 * lapses when the run changes again.
 */
export function marksOfHunk(hunk: Hunk): string[] {
  const known = hunkMarks.get(hunk);
  if (known) return known;
  const runs = new Map<number, string>();
  let [old, start] = [hunk.old_start, hunk.old_start];
  for (const { kind, text } of hunk.lines) {
    if (kind !== "added") old++;
    if (kind === "context") start = old;
    else runs.set(start, `${runs.get(start) ?? start}\n${kind} ${text}`);
  }
  const marks = [...runs.values()].map(digest);
  hunkMarks.set(hunk, marks);
  return marks;
}

export function marksOfFile({ change, diff, old, new: now }: FileDiff): string[] {
  const marks = diff.hunks.flatMap(marksOfHunk);
  const linesTellAll = marks.length > 0 && diff.omitted === 0;
  return linesTellAll ? marks : [...marks, digest(JSON.stringify([change, old, now]))];
}

export function setKept(session: SessionId, path: string, marks: string[], keep: boolean): void {
  const named = new Set(marks);
  editReview(session, ({ kept: { [path]: before = [], ...others } }) => {
    const after = [...before.filter((mark) => !named.has(mark)), ...(keep ? marks : [])];
    return { kept: after.length > 0 ? { ...others, [path]: after } : others };
  });
}

export function isSameLine(a: NumberedLine, b: NumberedLine): boolean {
  return a.old === b.old && a.new === b.new && a.text === b.text;
}

/** An empty text removes the line's comment. */
export function setComment(session: SessionId, comment: Comment): void {
  editReview(session, ({ comments }) => {
    const others = comments.filter(
      ({ path, line }) => path !== comment.path || !isSameLine(line, comment.line),
    );
    return { comments: comment.text ? [...others, comment] : others };
  });
}

export function numberOf(line: NumberedLine): number {
  return line.new ?? line.old ?? 1;
}
