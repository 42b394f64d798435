import { Users } from "lucide-react";
import type { Feature } from "@/app/registry";
import { deferredAction } from "@/components/deferred";
import { textArgument } from "@/features/tools/Bodies";
import { t } from "./strings";

const startTeam = deferredAction(() => import("./TeamDialog"), "startTeam");

export default {
  slashCommands: [
    {
      name: "team",
      argument: t("argument"),
      description: t("command"),
      run: ({ workspace, options }, objective) => startTeam(workspace, objective, options.mode),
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
