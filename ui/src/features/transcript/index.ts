import { UnfoldVertical } from "lucide-react";
import { eventRow, type Feature } from "@/app/registry";
import { toggleAllFolds } from "./folds";
import { Notice } from "./Notice";
import { t } from "./strings";

export default {
  eventRows: [eventRow("notice", Notice)],
  actions: [
    {
      id: "transcript.unfold",
      label: t("unfold"),
      icon: UnfoldVertical,
      keys: "mod+o",
      when: Boolean,
      run: toggleAllFolds,
    },
  ],
} satisfies Feature;
