import { UnfoldVertical } from "lucide-react";
import { eventRow, type Feature } from "@/app/registry";
import { toggleAllFolds } from "./folds";
import { Notice, SentBack } from "./Notice";
import { t } from "./strings";

export default {
  eventRows: [eventRow("notice", Notice), eventRow("sent_back", SentBack)],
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
