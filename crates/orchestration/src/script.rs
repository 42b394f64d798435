//! Runs a model's JavaScript in QuickJS. All that it can do is ask the loop for calls.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
    time::{Duration, Instant},
};

use futures_util::{FutureExt, StreamExt, stream::FuturesUnordered};
use rquickjs::{CatchResultExt, Context, Ctx, Function, Promise, Runtime};
use serde_json::Value;
use tiller_protocol::{Outcome, ScriptSettings, ToolResult};
use tiller_tools::{NestedCall, ToolError};
use tokio::runtime::Handle;

const PRELUDE: &str = include_str!("prelude.js");
/// Of its progress. Later lines are dropped.
const MOST_LINES: u32 = 1000;
const LONGEST_LINE: usize = 1000;
const STACK: usize = 1 << 20;

pub struct Script {
    /// The body of an async function.
    pub source: String,
    pub args: Value,
    pub limits: ScriptSettings,
    /// Why it may not call a tool, if it may not.
    pub bars: fn(&str) -> Option<&'static str>,
}

struct Asked {
    number: u32,
    tool: String,
    input: String,
}

/// Counts only the time in which the script itself computes.
#[derive(Clone, Copy)]
struct Clock {
    spent: Duration,
    since: Instant,
}

impl Script {
    /// What it returned, or why it did not.
    pub async fn run(self, nest: NestedCall) -> Result<String, ToolError> {
        let handle = Handle::current();
        let running = tokio::task::spawn_blocking(move || self.interpret(&nest, &handle));
        running.await.map_err(|panic| format!("The script failed: {panic}"))?
    }

    fn interpret(&self, nest: &NestedCall, handle: &Handle) -> Result<String, ToolError> {
        let runtime = Runtime::new().map_err(|cause| cause.to_string())?;
        let context = Context::full(&runtime).map_err(|cause| cause.to_string())?;
        runtime.set_memory_limit((self.limits.megabytes as usize) << 20);
        runtime.set_max_stack_size(STACK);

        let clock = Rc::new(Cell::new(Clock { spent: Duration::ZERO, since: Instant::now() }));
        let (limits, watched, stop) = (self.limits, clock.clone(), nest.stop.clone());
        let is_over = move || stop.is_cancelled() || watched.get().overrun(limits).is_some();
        runtime.set_interrupt_handler(Some(Box::new(is_over.clone())));

        let ended = context.with(|js| self.converse(js, nest, handle, &clock, &is_over));
        ended.map_err(|why| match clock.get().overrun(limits) {
            Some(overrun) => overrun,
            // QuickJS throws `null` when there is no room left even for the error.
            None if why.contains("out of memory") || why.trim_end().ends_with(": null") => {
                format!("The script ran out of memory: its limit is {} MB.", limits.megabytes)
            }
            None => why,
        })
    }

    fn converse(
        &self,
        js: Ctx<'_>,
        nest: &NestedCall,
        handle: &Handle,
        clock: &Cell<Clock>,
        is_over: &impl Fn() -> bool,
    ) -> Result<String, ToolError> {
        let asked = Rc::new(RefCell::new(Vec::new()));
        let (result, answer) = thrown(&js, self.start(&js, nest, asked.clone()))?;
        let (mut running, mut calls, mut agents) = (FuturesUnordered::new(), 0, 0);
        loop {
            while js.drain_jobs().is_err() && !is_over() {}
            for Asked { number, tool, input } in asked.take() {
                let (count, most, what) = match tool == "agent" {
                    true => (&mut agents, self.limits.agents, "agents"),
                    false => (&mut calls, self.limits.calls, "tool calls"),
                };
                *count += 1;
                if *count > most {
                    return Err(format!("The script was ended: it passed its limit of {most} {what}."));
                }
                let result = match (self.bars)(&tool) {
                    Some(why) => std::future::ready((false, why.to_owned())).left_future(),
                    None => {
                        nest.call(&tool, &serde_json::from_str(&input).unwrap_or_default()).map(told).right_future()
                    }
                };
                running.push(result.map(move |(is_ok, text)| (number, is_ok, text)));
            }
            if let Some(result) = result.result().filter(|_| running.is_empty()) {
                return thrown(&js, result);
            }
            if is_over() {
                return Err("The script was stopped.".into());
            }
            let spent = clock.get().spent + clock.get().since.elapsed();
            let next = handle.block_on(nest.stop.run_until_cancelled(running.next())).flatten();
            let next = next.ok_or("The script waits for a promise that nothing will settle.")?;
            clock.set(Clock { spent, since: Instant::now() });
            thrown(&js, answer.call::<_, ()>(next))?;
        }
    }

    /// The promise of its result, and the function that answers its calls.
    fn start<'js>(
        &self,
        js: &Ctx<'js>,
        nest: &NestedCall,
        asked: Rc<RefCell<Vec<Asked>>>,
    ) -> rquickjs::Result<(Promise<'js>, Function<'js>)> {
        // What is asked for lies outside the script's own memory, so it is bounded here.
        let most = (self.limits.calls + self.limits.agents) as usize + 1;
        let send = Function::new(js.clone(), move |number: u32, tool: String, input: String| {
            let mut asked = asked.borrow_mut();
            if asked.len() < most {
                asked.push(Asked { number, tool, input });
            }
        })?;
        let (host, within, lines) = (nest.calls.clone(), nest.call.clone(), Cell::new(0));
        let show = Function::new(js.clone(), move |mut text: String| {
            lines.set(MOST_LINES.min(lines.get()) + 1);
            if lines.get() <= MOST_LINES {
                text.truncate(tiller_secrets::cut::head(&text, LONGEST_LINE).len());
                host.send(tiller_tools::NestedRequest::Progress { within: within.clone(), number: lines.get(), text })
                    .ok();
            }
        })?;
        let seed =
            blake3::hash(nest.call.as_str().as_bytes()).as_bytes()[..3].iter().fold(1, |n, it| n << 8 | i32::from(*it));
        let prelude: Function = js.eval(PRELUDE)?;
        let made: Vec<Function> = prelude.call((send, show, seed, nest.since.0.as_millisecond() as f64))?;
        Ok((made[0].call((self.source.as_str(), self.args.to_string()))?, made[1].clone()))
    }
}

impl Clock {
    fn overrun(self, ScriptSettings { seconds, spin_seconds, .. }: ScriptSettings) -> Option<String> {
        let stretch = self.since.elapsed();
        if stretch.as_secs() >= spin_seconds.into() {
            return Some(format!("The script timed out: it spun for {spin_seconds} s without waiting for a call."));
        }
        ((self.spent + stretch).as_secs() >= seconds.into())
            .then(|| format!("The script timed out: it computed for {seconds} s in all."))
    }
}

fn told(result: ToolResult) -> (bool, String) {
    (result.outcome == Outcome::Ok, result.output)
}

fn thrown<T>(js: &Ctx<'_>, result: rquickjs::Result<T>) -> Result<T, ToolError> {
    result.catch(js).map_err(|error| match error {
        rquickjs::CaughtError::Value(value) => {
            let text = js.json_stringify(value).ok().flatten().and_then(|text| text.to_string().ok());
            format!("The script threw: {}", text.unwrap_or_default())
        }
        other => {
            // The frames of the prelude mean nothing to the script's author.
            let told = other.to_string();
            let own: Vec<_> =
                told.lines().filter(|it| !it.contains("eval_script") && !it.ends_with("(native)")).collect();
            format!("The script threw an error. {}", own.join("\n"))
        }
    })
}
