// All that a script can reach. It gives the host two functions: one starts the script, one answers a call.
(send, show, seed, clock) => {
  const waiting = new Map();
  let calls = 0;

  const tool = (name, args = {}) =>
    new Promise((resolve, reject) => {
      waiting.set(++calls, { resolve, reject });
      send(calls, String(name), JSON.stringify(args) ?? "{}");
    });

  const parallel = async (jobs, { concurrency = 8 } = {}) => {
    const results = [];
    let next = 0;
    const worker = async () => {
      while (next < jobs.length) {
        const place = next++;
        try {
          results[place] = await (typeof jobs[place] === "function" ? jobs[place]() : jobs[place]);
        } catch (error) {
          results[place] = { __failed: true, error: String(error?.message ?? error) };
        }
      }
    };
    await Promise.all(Array.from({ length: Math.max(1, Math.min(concurrency, jobs.length)) }, worker));
    return results;
  };

  const asText = (value) => (typeof value === "string" ? value : (JSON.stringify(value) ?? String(value)));

  // A script that is resumed must ask for the same things again, so chance and time repeat too.
  Math.random = () => {
    seed = (seed * 48271) % 2147483647;
    return seed / 2147483647;
  };
  globalThis.Date = new Proxy(Date, { construct: (Real, given) => new Real(...(given.length ? given : [clock++])) });
  Date.now = () => clock++;
  delete globalThis.performance;

  Object.assign(globalThis, {
    tool,
    parallel,
    agent: (task, options = {}) => tool("agent", { ...options, task }),
    phase: (name) => show(`# ${asText(name)}`),
    log: (...parts) => show(parts.map(asText).join(" ")),
  });

  const start = async (source, args) => {
    const value = await new (async () => {}).constructor("args", source)(Object.freeze(JSON.parse(args)));
    return value === undefined ? "The script returned nothing." : asText(value);
  };

  const answer = (call, isOk, text) => {
    const { resolve, reject } = waiting.get(call);
    waiting.delete(call);
    if (isOk) resolve(text);
    else reject(new Error(text));
  };

  return [start, answer];
};
