import { KeyRound } from "lucide-react";
import type { Feature } from "@/app/registry";
import { deferred } from "@/components/deferred";
import { t } from "./strings";

export default {
  settings: [
    {
      id: "secrets",
      label: t("title"),
      icon: KeyRound,
      order: 52,
      Component: deferred(() => import("./SecretSettings"), "SecretSettings"),
    },
  ],
} satisfies Feature;
