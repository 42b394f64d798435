import { type ReactNode, useState } from "react";
import { useOperation } from "@/api/client";
import type { Image } from "@/api/generated";
import { common } from "@/lib/strings";
import { Dialog } from "./Dialog";

/** A thumbnail of an image in the blob store. It has its size before it loads, so nothing moves. */
export function StoredImage({ image, height = 96 }: { image: Image; height?: number }): ReactNode {
  const [enlarged, setEnlarged] = useState(false);
  const { data } = useOperation(
    "image/read",
    { hash: image.hash },
    { staleTime: "static", gcTime: 30_000 },
  );
  const source = data && `data:${image.media_type};base64,${data.base64}`;
  const width = height * Math.min(3, Math.max(0.5, image.width / image.height));
  return (
    <>
      <button
        type="button"
        aria-label={common("image")}
        style={{ width, height }}
        className="max-w-full shrink-0 cursor-zoom-in overflow-hidden rounded-control border border-edge bg-panel"
        onClick={() => setEnlarged(true)}
      >
        {source && <img src={source} alt="" decoding="async" className="size-full object-cover" />}
      </button>
      {enlarged && (
        <Dialog wide title={common("image")} onClose={() => setEnlarged(false)}>
          <img src={source} alt={common("image")} className="min-h-0 object-contain" />
        </Dialog>
      )}
    </>
  );
}
