import { HardDrive } from "lucide-react";
import type { Feature } from "@/app/registry";
import { deferred } from "@/components/deferred";
import { t } from "./strings";

export default {
  settings: [
    {
      id: "storage",
      label: t("title"),
      icon: HardDrive,
      order: 80,
      Component: deferred(() => import("./StorageSettings"), "StorageSettings"),
    },
  ],
} satisfies Feature;
