import { act, call, callOn } from "@/api/client";
import type { Delivery, MessageId, Session, SessionId } from "@/api/generated";
import { shownMachine } from "@/api/machines";
import { rememberSession } from "@/api/sessions";
import { navigate } from "@/app/navigation";
import { type ComposerTarget, contributions, type SlashCommand } from "@/app/registry";
import { toastError } from "@/components/Toasts";
import { type Draft, draftKeyOf, draftOf, EMPTY, editDraft, restoreDraft } from "./drafts";
import { clearStartOptions } from "./startOptions";

export const COMPOSER_ID = "composer";

const listeners = new Set<() => void>();

/** Hears of each message that the person sends, until the returned function is called. */
export function onSent(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function focusComposer(): void {
  document.getElementById(COMPOSER_ID)?.focus();
}

export function draftKey(target: ComposerTarget): string {
  return draftKeyOf(target.session?.id);
}

export function commandsFor(target: ComposerTarget): SlashCommand[] {
  return contributions("slashCommands").filter(({ when }) => when?.(target) ?? true);
}

function namedFiles({ text, files }: Draft): string[] {
  const names = (path: string): boolean =>
    text
      .split(`@${path}`)
      .slice(1)
      .some((rest) => !/^\.?[\w/-]/.test(rest));
  return [...new Set(files)].filter(names);
}

export async function createSession(target: ComposerTarget): Promise<Session> {
  const machine = shownMachine();
  const options = { ...target.options, workspace: target.workspace };
  for (const { prepare } of contributions("preparers")) {
    Object.assign(options, await prepare(options));
  }
  const session = await callOn(machine, "session/create", options);
  clearStartOptions();
  return session;
}

async function isOverridden(command: SlashCommand, target: ComposerTarget): Promise<boolean> {
  if (!command.givesWay) return false;
  const own = await call("knowledge/commands", { workspace: target.workspace }).catch(() => []);
  return own.some(({ name }) => name === command.name);
}

/** Runs the draft as a command, or sends it. If that fails, it returns to the composer. */
export async function submit(
  target: ComposerTarget,
  draft: Draft,
  delivery: Delivery,
): Promise<void> {
  const machine = shownMachine();
  const key = draftKey(target);
  const [, name, argument = ""] = /^\/(\S+)\s*(.*)$/s.exec(draft.text.trim()) ?? [];
  const command = commandsFor(target).find((each) => each.name === name);
  if (command && (command.argument || !argument) && !(await isOverridden(command, target))) {
    editDraft(key, () => ({ text: "" }));
    return command.run(target, argument);
  }

  editDraft(key, () => EMPTY);
  for (const listener of listeners) listener();
  let session = target.session;
  try {
    session ??= await createSession(target);
    const { text, pastes, images } = draft;
    const files = namedFiles(draft);
    await callOn(machine, "message/send", {
      session: session.id,
      text,
      pastes,
      images,
      files,
      delivery,
    });
  } catch (error) {
    restoreDraft(session?.id ?? key, draft);
    toastError(error);
  }
  if (session && !target.session) {
    rememberSession(session, machine);
    navigate("session", session.id, machine);
  }
}

/** Stops the turn. What was queued behind it returns to the composer. */
export async function stop(session: SessionId): Promise<void> {
  const queued = (await act("session/stop", { session })) ?? [];
  for (const { parts } of queued.toReversed()) restoreDraft(session, draftOf(parts));
}

export async function takeBack(session: SessionId, message: MessageId): Promise<void> {
  const queued = await act("message/withdraw", { session, message });
  if (queued) restoreDraft(session, draftOf(queued.parts));
  focusComposer();
}
