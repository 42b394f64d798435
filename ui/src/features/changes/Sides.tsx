import type { ReactNode } from "react";
import type { FileDiff, FileSide } from "@/api/generated";
import { t } from "./strings";

function remarks({ change, old, new: now }: FileDiff): string[] {
  const sizes = [old, now].flatMap((side) => (side ? [t("bytes", { count: side.bytes })] : []));
  const pictured = Boolean(old?.image ?? now?.image);
  const runBit = old && now && old.executable !== now.executable;
  return [
    change.binary && !pictured && `${t("binary")} ${sizes.join(" → ")}`,
    runBit && t(now.executable ? "executable" : "not-executable"),
    (now ?? old)?.link && t("link"),
  ].filter((remark) => typeof remark === "string");
}

/** What lines cannot show of a change: pictures, sizes, run bits and links. */
export function Sides({ file }: { file: FileDiff }): ReactNode {
  return (
    <>
      {remarks(file).map((remark) => (
        <p key={remark} className="pr-3 pb-2 pl-8.5 text-detail text-muted">
          {remark}
        </p>
      ))}
      <div className="flex gap-3 px-3 pb-3 empty:hidden">
        <Picture side={file.old} label={t("before")} />
        <Picture side={file.new} label={t("after")} />
      </div>
    </>
  );
}

function Picture({ side, label }: { side: FileSide | null; label: string }): ReactNode {
  if (!side?.image) return null;
  return (
    <figure className="flex min-w-0 flex-1 flex-col gap-1">
      <div className="flex flex-1 items-center justify-center rounded-control bg-panel p-2">
        <img src={side.image} alt={label} className="max-h-64 max-w-full object-contain" />
      </div>
      <figcaption className="text-center text-detail text-muted">
        {label} · {t("bytes", { count: side.bytes })}
      </figcaption>
    </figure>
  );
}
