//! Runs a model's JavaScript in QuickJS. All that it can do is ask the loop for calls.

use std::{
    cell::{Cell, RefCell},
    future::ready,
    rc::Rc,
    time::{Duration, Instant},
};

use futures_util::{FutureExt, StreamExt, stream::FuturesUnordered};
use rquickjs::{CatchResultExt, CaughtError, Context, Ctx, Function, Promise, Runtime};
use serde_json::Value;
use tiller_protocol::{Outcome, ScriptSettings};
use tiller_secrets::cut;
use tiller_tools::{NestedCall, NestedRequest, Output, Prepared, Tool, ToolError, on_demand::CallTool};
use tokio::runtime::Handle;

use super::LONGEST_SOURCE;
use crate::subagents::AgentTool;

const PRELUDE: &str = include_str!("prelude.js");
/// Later lines of a script's progress are dropped.
const MOST_PROGRESS_LINES: u32 = 1000;
const LONGEST_PROGRESS_LINE: usize = 1000;
const STACK_BYTES: usize = 1 << 20;

pub struct Script {
    /// The body of an async function.
    pub source: String,
    pub args: Value,
    pub limits: ScriptSettings,
    /// Whether it may not call a tool.
    pub is_forbidden: fn(&str) -> bool,
}

/// A call that the script has asked for. `number` says which of its promises the result settles.
struct Request {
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
    pub fn prepare(self) -> Result<Prepared, ToolError> {
        if self.source.len() > LONGEST_SOURCE {
            return Err(format!("A script has up to {LONGEST_SOURCE} bytes."));
        }
        Ok(Prepared::nested(None, async move |nested| {
            let handle = Handle::current();
            Some(match tokio::task::spawn_blocking(move || self.run(&nested, &handle)).await {
                Ok(Ok(returned)) => Output::new(returned, None),
                Ok(Err(why)) => Output::error(why),
                Err(panic) => Output::error(format!("The script failed: {panic}")),
            })
        }))
    }

    /// Blocks. Gives what the script returned.
    fn run(&self, nested: &NestedCall, handle: &Handle) -> Result<String, ToolError> {
        let limits = self.limits;
        let runtime = Runtime::new().map_err(|cause| cause.to_string())?;
        let context = Context::full(&runtime).map_err(|cause| cause.to_string())?;
        runtime.set_memory_limit((limits.megabytes as usize) << 20);
        runtime.set_max_stack_size(STACK_BYTES);

        let clock = Rc::new(Cell::new(Clock { spent: Duration::ZERO, since: Instant::now() }));
        let must_end = {
            let clock = clock.clone();
            let stop = nested.stop.clone();
            move || stop.is_cancelled() || clock.get().overrun(limits).is_some()
        };
        runtime.set_interrupt_handler(Some(Box::new(must_end.clone())));
        let returned = context.with(|js| self.event_loop(js, nested, handle, &clock, &must_end));
        returned.map_err(|why| clock.get().overrun(limits).unwrap_or(why))
    }

    /// Lets the script compute, hands the calls that it asks for to the loop, and gives it each result in turn.
    fn event_loop(
        &self,
        js: Ctx<'_>,
        nested: &NestedCall,
        handle: &Handle,
        clock: &Cell<Clock>,
        must_end: &impl Fn() -> bool,
    ) -> Result<String, ToolError> {
        let requests = Rc::new(RefCell::new(Vec::new()));
        let (promise, settle) = self.catch(&js, self.start(&js, nested, requests.clone()))?;
        let mut running = FuturesUnordered::new();
        let mut calls = 0;
        let mut agents = 0;
        loop {
            while js.drain_jobs().is_err() && !must_end() {}
            for Request { number, tool, input } in requests.take() {
                let called = CallTool::contents(&tool, &input).map_or_else(|| tool.clone(), |(called, _)| called);
                if called == AgentTool::INFO.name {
                    count_one(&mut agents, self.limits.agents, "agents")?;
                } else {
                    count_one(&mut calls, self.limits.calls, "tool calls")?;
                }
                running.push(if (self.is_forbidden)(&called) {
                    ready((number, false, "A script cannot run or define another.".into())).left_future()
                } else {
                    let call = nested.call(&tool, &serde_json::from_str(&input).unwrap_or_default());
                    call.map(move |result| (number, result.outcome == Outcome::Ok, result.output)).right_future()
                });
            }
            if let Some(returned) = promise.result().filter(|_| running.is_empty()) {
                return self.catch(&js, returned);
            }
            if must_end() {
                return Err("The script was stopped.".into());
            }
            let spent = clock.get().spent + clock.get().since.elapsed();
            let result = handle.block_on(nested.stop.run_until_cancelled(running.next())).flatten();
            let result = result.ok_or("The script waits for a promise that nothing will settle.")?;
            clock.set(Clock { spent, since: Instant::now() });
            self.catch(&js, settle.call::<_, ()>(result))?;
        }
    }

    /// Gives the promise of the script's result, and the function that settles its calls.
    fn start<'js>(
        &self,
        js: &Ctx<'js>,
        nested: &NestedCall,
        requests: Rc<RefCell<Vec<Request>>>,
    ) -> rquickjs::Result<(Promise<'js>, Function<'js>)> {
        // Requests lie outside the script's own memory, so they are bounded here.
        let most_requests = (self.limits.calls + self.limits.agents) as usize + 1;
        let request = Function::new(js.clone(), move |number: u32, tool: String, input: String| {
            let mut requests = requests.borrow_mut();
            if requests.len() < most_requests {
                requests.push(Request { number, tool, input });
            }
        })?;
        let NestedCall { calls, call, .. } = nested.clone();
        let lines = Cell::new(0);
        let show_progress = Function::new(js.clone(), move |line: String| {
            if lines.get() < MOST_PROGRESS_LINES {
                lines.set(lines.get() + 1);
                let text = cut::head(&line, LONGEST_PROGRESS_LINE).into();
                calls.send(NestedRequest::Progress { within: call.clone(), number: lines.get(), text }).ok();
            }
        })?;
        // A script that runs again must get the same random numbers and the same time.
        let hash = blake3::hash(nested.call.as_str().as_bytes());
        let seed = hash.as_bytes()[..3].iter().fold(1, |seed, byte| seed << 8 | i32::from(*byte));
        let now = nested.since.0.as_millisecond() as f64;
        let prelude: Function = js.eval(PRELUDE)?;
        let exports: Vec<Function> = prelude.call((request, show_progress, seed, now))?;
        Ok((exports[0].call((self.source.as_str(), self.args.to_string()))?, exports[1].clone()))
    }

    /// Puts what the script threw into words for its author.
    fn catch<T>(&self, js: &Ctx<'_>, result: rquickjs::Result<T>) -> Result<T, ToolError> {
        result.catch(js).map_err(|error| match error {
            _ if is_out_of_memory(&error) => {
                format!("The script ran out of memory: its limit is {} MB.", self.limits.megabytes)
            }
            CaughtError::Value(value) => {
                let text = js.json_stringify(value).ok().flatten().and_then(|text| text.to_string().ok());
                format!("The script threw: {}", text.unwrap_or_default())
            }
            other => {
                // The frames of the prelude mean nothing to the script's author.
                let trace = other.to_string();
                let is_own = |line: &&str| !line.contains("eval_script") && !line.ends_with("(native)");
                format!("The script threw an error. {}", trace.lines().filter(is_own).collect::<Vec<_>>().join("\n"))
            }
        })
    }
}

/// QuickJS has no code for this. It throws an error with a fixed message, or `null` if it has no room even for that.
fn is_out_of_memory(error: &CaughtError) -> bool {
    match error {
        CaughtError::Value(value) => value.is_null(),
        CaughtError::Exception(exception) => exception.message().as_deref() == Some("out of memory"),
        CaughtError::Error(error) => matches!(error, rquickjs::Error::Allocation),
    }
}

fn count_one(count: &mut u32, most: u32, what: &str) -> Result<(), ToolError> {
    *count += 1;
    if *count > most { Err(format!("The script was ended: it passed its limit of {most} {what}.")) } else { Ok(()) }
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
