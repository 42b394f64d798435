/**
 * Runs `work` at once. Calls that come while it runs, or within `pauseMs` after, become one more
 * run, so the last call is never lost and slow work never piles up.
 */
export function coalesce(work: () => Promise<unknown>, pauseMs = 0): () => void {
  let running = false;
  let wanted = false;

  async function drain(): Promise<void> {
    running = true;
    try {
      while (wanted) {
        wanted = false;
        await work();
        if (pauseMs > 0) await new Promise((resolve) => setTimeout(resolve, pauseMs));
      }
    } finally {
      running = false;
    }
  }

  return () => {
    wanted = true;
    if (!running) void drain();
  };
}
