import { act } from "@/api/client";
import type { Task, TaskChange, TaskDraft } from "@/api/generated";

export function changeTask({ id }: Task, change: TaskChange): void {
  void act("task/change", { task: id, change });
}

/** What a person wrote of a task, which an edit replaces as a whole. */
export function draftOf(task: Task): TaskDraft {
  const { title, description, needs, assignee, checks, criteria, budget, plan } = task;
  return { title, description, needs, assignee, checks, criteria, budget, plan };
}

/** Whether it goes on only once a person retries, moves or waives it. */
export function isStuck({ state }: Task): boolean {
  return state === "blocked" || state === "failed" || state === "cancelled";
}
