import { type RefObject, useLayoutEffect, useRef, useState } from "react";

const NEAR_END_PX = 8;

/**
 * Keeps a scroller at its end while its first child grows. Scrolling up, or unfolding something,
 * lets go; reaching the end again takes hold.
 */
export function useFollow(scroller: RefObject<HTMLElement | null>): {
  following: boolean;
  follow(): void;
} {
  const [following, setFollowing] = useState(true);
  const follow = useRef(() => {});

  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element?.firstElementChild) return;
    let held = true;
    let lastTop = 0;
    let lastHeight = 0;

    const hold = (wanted: boolean): void => {
      held = wanted;
      setFollowing(wanted);
    };
    const atEnd = (): boolean =>
      element.scrollHeight - element.scrollTop - element.clientHeight <= NEAR_END_PX;
    const note = (): void => {
      lastTop = element.scrollTop;
      lastHeight = element.scrollHeight;
    };
    const scrolled = (): void => {
      // Content that shrinks moves the view up too, by no more than it shrank.
      const rose = lastTop - element.scrollTop - Math.max(0, lastHeight - element.scrollHeight);
      if (atEnd() && rose <= 0) hold(true);
      else if (rose > 1 && !atEnd()) hold(false);
      note();
    };
    const resized = (): void => {
      scrolled();
      if (held) element.scrollTop = element.scrollHeight;
      note();
    };
    follow.current = () => {
      element.scrollTop = element.scrollHeight;
      note();
      hold(true);
    };

    const listening = new AbortController();
    const options = { passive: true, signal: listening.signal };
    element.addEventListener("scroll", scrolled, options);
    element.addEventListener(
      "wheel",
      ({ deltaY }) => deltaY < 0 && element.scrollTop > 0 && hold(false),
      options,
    );
    element.addEventListener(
      "click",
      ({ target }) => (target as Element).closest("[data-fold]") && hold(false),
      options,
    );
    const observer = new ResizeObserver(resized);
    observer.observe(element);
    observer.observe(element.firstElementChild);
    follow.current();
    return () => {
      listening.abort();
      observer.disconnect();
    };
  }, [scroller]);

  return { following, follow: () => follow.current() };
}
