import { SquarePen } from "lucide-react";
import { navigate, useRoute } from "@/app/navigation";
import type { Feature } from "@/app/registry";
import { focusComposer } from "@/features/composer/send";
import { StartPage } from "./StartPage";
import { t } from "./strings";

export default {
  pages: [{ id: "home", Component: StartPage }],
  actions: [
    {
      id: "session.new",
      label: t("title"),
      icon: SquarePen,
      order: 10,
      keys: "mod+n",
      browserKeys: "alt+n",
      run: (session) =>
        useRoute.getState().page === "home"
          ? focusComposer()
          : navigate("home", session?.workspace),
    },
  ],
  slashCommands: [
    {
      name: "new",
      description: t("title"),
      when: ({ session }) => session !== undefined,
      run: ({ workspace }) => navigate("home", workspace),
    },
  ],
} satisfies Feature;
