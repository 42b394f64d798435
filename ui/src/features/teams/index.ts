import { Users } from "lucide-react";
import type { Feature } from "@/app/registry";
import { textArgument } from "@/features/tools/Bodies";
import { t } from "./strings";
import { startTeam } from "./TeamDialog";

export default {
  slashCommands: [
    {
      name: "team",
      argument: t("argument"),
      description: t("command"),
      run: ({ workspace }, objective) => startTeam(workspace, objective),
    },
  ],
  toolViews: [
    {
      tool: "team",
      icon: Users,
      describe: (props) => ({
        verb: t("title"),
        object: ["action", "to", "title", "text"]
          .map((name) => textArgument(props, name))
          .filter(Boolean)
          .join(" "),
      }),
    },
  ],
} satisfies Feature;
