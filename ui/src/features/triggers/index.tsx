import { CalendarClock } from "lucide-react";
import type { Session } from "@/api/generated";
import { titleOf } from "@/api/sessions";
import type { Feature } from "@/app/registry";
import { deferredAction } from "@/components/deferred";
import { MenuItem } from "@/components/Menu";
import { t } from "./strings";

const addTrigger = deferredAction(() => import("./TriggerDialog"), "addTrigger");

function scheduleMessage(session: Session, text = ""): void {
  addTrigger(titleOf(session), { kind: "message", session: session.id, text });
}

export default {
  sessionMenu: [
    {
      id: "schedule",
      order: 40,
      Component: ({ session }) => (
        <MenuItem icon={CalendarClock} onSelect={() => scheduleMessage(session)}>
          {t("message")}
        </MenuItem>
      ),
    },
  ],
  workspaceMenu: [
    {
      id: "upkeep",
      order: 30,
      Component: ({ workspace: { name, path } }) => (
        <MenuItem
          icon={CalendarClock}
          onSelect={() =>
            addTrigger(t("upkeep-name", { name }), { kind: "knowledge", workspace: path })
          }
        >
          {t("upkeep")}
        </MenuItem>
      ),
    },
  ],
  slashCommands: [
    {
      name: "schedule",
      argument: t("argument"),
      description: t("message"),
      when: ({ session }) => Boolean(session),
      run: ({ session }, text) => session && scheduleMessage(session, text),
    },
  ],
} satisfies Feature;
