import { Download, Upload } from "lucide-react";
import { eventRow, type Feature } from "@/app/registry";
import { deferredAction } from "@/components/deferred";
import { EventLine } from "@/components/EventLine";
import { MenuItem } from "@/components/Menu";
import { t } from "./strings";

const exportSession = deferredAction(() => import("./ExportDialog"), "exportSession");
const importSession = deferredAction(() => import("./ImportDialog"), "importSession");

export default {
  sessionMenu: [
    {
      id: "export",
      order: 20,
      Component: ({ session }) => (
        <MenuItem icon={Upload} onSelect={() => exportSession(session.id)}>
          {t("export-open")}
        </MenuItem>
      ),
    },
  ],
  workspaceMenu: [
    {
      id: "import",
      order: 6,
      Component: ({ workspace }) =>
        !workspace.missing && (
          <MenuItem icon={Download} onSelect={() => importSession(workspace.path)}>
            {t("import-open")}
          </MenuItem>
        ),
    },
  ],
  eventRows: [eventRow("imported", () => <EventLine icon={Download}>{t("imported")}</EventLine>)],
  actions: [
    {
      id: "session.export",
      label: t("export"),
      icon: Upload,
      when: Boolean,
      run: (session) => session && exportSession(session.id),
    },
    {
      id: "session.import",
      label: t("import"),
      icon: Download,
      run: (session) => importSession(session?.workspace),
    },
  ],
  slashCommands: [
    {
      name: "export",
      description: t("export"),
      when: ({ session }) => Boolean(session),
      run: ({ session }) => session && exportSession(session.id),
    },
    { name: "import", description: t("import"), run: ({ workspace }) => importSession(workspace) },
  ],
} satisfies Feature;
