import { useEffect } from "react";
import { messageOf } from "@/api/error";
import { LOCAL } from "@/api/machines";
import { host, type ShellRequest } from "@/api/transport";
import { runAction } from "@/app/actions";
import { currentSession, navigate, useRoute } from "@/app/navigation";
import { toastError } from "@/components/Toasts";
import { attachImage } from "@/features/composer/attach";
import { draftKeyOf } from "@/features/composer/drafts";
import { openSession } from "@/features/notifications/Watcher";
import { openWorkspace } from "@/features/workspaces/open";

/** The native menus' names for the actions of the key table. */
const ACTIONS: Record<string, string> = {
  new_session: "session.new",
  open_folder: "workspace.open",
  inbox: "page.inbox",
  settings: "page.settings",
  palette: "palette.open",
  shortcuts: "help",
};

async function serve(request: ShellRequest): Promise<void> {
  switch (request.kind) {
    case "session":
      return openSession(request.session, request.remote ?? LOCAL);
    case "folder":
      return openWorkspace(request.path, LOCAL);
    case "action":
      return runAction(ACTIONS[request.action] ?? request.action);
    case "files": {
      const session = currentSession();
      if (!session && useRoute.getState().page !== "home") navigate("home");
      for (const { name, base64 } of request.files) {
        await attachImage(draftKeyOf(session), base64).catch((error) =>
          toastError(`${name}: ${messageOf(error)}`),
        );
      }
    }
  }
}

/** Does what the person asks for outside the page. */
export function ShellRequests(): null {
  useEffect(() => host.onRequest((request) => serve(request).catch(toastError)), []);
  return null;
}
