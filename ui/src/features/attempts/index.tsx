import { Split } from "lucide-react";
import type { Feature } from "@/app/registry";
import { Button } from "@/components/Button";
import { deferred, deferredAction } from "@/components/deferred";
import { editDraft } from "@/features/composer/drafts";
import { draftKey } from "@/features/composer/send";
import { t } from "./strings";

const trySeveralWays = deferredAction(() => import("./AttemptsDialog"), "trySeveralWays");

export default {
  pages: [{ id: "compare", Component: deferred(() => import("./ComparePage"), "ComparePage") }],
  startOptions: [
    {
      id: "attempts",
      order: 20,
      Component: ({ target }) => (
        <Button variant="ghost" icon={Split} onClick={() => trySeveralWays(target)}>
          {t("title")}
        </Button>
      ),
    },
  ],
  slashCommands: [
    {
      name: "try",
      description: t("title"),
      argument: t("argument"),
      run(target, text) {
        editDraft(draftKey(target), () => ({ text }));
        trySeveralWays(target);
      },
    },
  ],
} satisfies Feature;
