import { act } from "@/api/client";
import type { Session } from "@/api/generated";
import { titleOf, updateSession } from "@/api/sessions";
import { currentSession, navigate } from "@/app/navigation";
import { toast } from "@/components/Toasts";
import { t } from "./strings";

/** The two places to which a session can be put away. */
export type Shelf = "archived" | "deleted";

export function shelfOf(session: Session): Shelf | undefined {
  if (session.deleted) return "deleted";
  return session.archived ? "archived" : undefined;
}

export function restoreSession({ id }: Session): void {
  updateSession(id, { archived: false, deleted: false });
}

export async function putAway(session: Session, shelf: Shelf): Promise<void> {
  if (!(await act("session/update", { session: session.id, changes: { [shelf]: true } }))) return;
  if (currentSession() === session.id) navigate("home", session.workspace);
  toast(t(`${shelf}-toast`, { title: titleOf(session) }), {
    label: t("undo"),
    run: () => updateSession(session.id, { [shelf]: false }),
  });
}
