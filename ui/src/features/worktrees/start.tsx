import { GitBranch } from "lucide-react";
import type { ReactNode } from "react";
import { create } from "zustand";
import { persist } from "zustand/middleware";
import { change } from "@/api/client";
import { navigate } from "@/app/navigation";
import type { Preparer } from "@/app/registry";
import { Button } from "@/components/Button";
import { Input } from "@/components/Form";
import { toast } from "@/components/Toasts";
import { tooltip } from "@/components/Tooltip";
import { localize } from "@/lib/localize";
import { t } from "./strings";

type Wish = { wanted: boolean; name: string; preparing: boolean };

/** Whether the new session gets a worktree, in any folder. An empty `name` leaves it to the engine. */
const useWish = create<Wish>()(
  persist((): Wish => ({ wanted: false, name: "", preparing: false }), {
    name: "tiller.startWorktree",
    partialize: ({ wanted, name }) => ({ wanted, name }),
  }),
);

export function startInWorktree(workspace: string): void {
  useWish.setState({ wanted: true });
  navigate("home", workspace);
}

export const makeWorktree: Preparer = {
  async prepare({ workspace, trust }) {
    const wish = useWish.getState();
    if (!wish.wanted) return {};
    useWish.setState({ preparing: true });
    try {
      const name = wish.name.trim() || null;
      const { folder, notes } = await change("worktree/create", { workspace, name, trust });
      for (const note of notes) toast(localize(note));
      useWish.setState({ wanted: false, name: "" });
      return { workspace: folder };
    } finally {
      useWish.setState({ preparing: false });
    }
  },
};

export function WorktreeOption(): ReactNode {
  const { wanted, name, preparing } = useWish();
  return (
    <>
      <Button
        {...tooltip(t("option-hint"))}
        aria-description={t("option-hint")}
        variant="ghost"
        icon={GitBranch}
        aria-pressed={wanted}
        busy={preparing}
        className="aria-pressed:bg-accent/10 aria-pressed:text-accent!"
        onClick={() => useWish.setState({ wanted: !wanted })}
      >
        {t(preparing ? "option-preparing" : "option")}
      </Button>
      {wanted && !preparing && (
        <Input
          aria-label={t("name")}
          placeholder={t("name-optional")}
          className="mx-1 w-36"
          value={name}
          onChange={(event) => useWish.setState({ name: event.target.value })}
        />
      )}
    </>
  );
}
