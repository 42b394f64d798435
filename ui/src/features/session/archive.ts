import { act } from "@/api/client";
import type { Session } from "@/api/generated";
import { titleOf, updateSession } from "@/api/sessions";
import { currentSession, navigate } from "@/app/navigation";
import { toast } from "@/components/Toasts";
import { t } from "./strings";

export async function archiveSession(session: Session): Promise<void> {
  if (!(await act("session/update", { session: session.id, changes: { archived: true } }))) return;
  if (currentSession() === session.id) navigate("home", session.workspace);
  toast(t("archived", { title: titleOf(session) }), {
    label: t("undo"),
    run: () => updateSession(session.id, { archived: false }),
  });
}
