//! The model has stopped. Whether the turn is done is for its checks to say.

use std::{collections::BTreeSet, path::Path};

use serde_json::json;
use tiller_io::blocking;
use tiller_protocol::{
    CallId, CheckVerdict, Error, ErrorCode, EventBody, Evidence, Finding, FindingKind, Goal, Outcome, Proof, Question,
    Shortfall, Text, ToolCall, ToolResult, text,
};
use tiller_tools::{Check, Tool, proof::is_test_file};

use super::{Flow, Halt, OnAsk, Turn, proof::Proven};
use crate::{schema, verdict::vacuous_tests};

const MAX_SCHEMA_RETRIES: u32 = 2;
const MAX_SAME_FAILURES: u32 = 3;
/// How often a project's checks alone may send the model back in one turn.
const MAX_PROJECT_RETURNS: u32 = 3;
const CHECK_SECONDS: u32 = 600;
const NOT_DONE: &str = "The work is not done. Mend the cause; you cannot change the checks.";
const PROJECT_CHECKS_FAIL: &str = "The project's checks now fail, which they are not known to have done before your \
    changes. Mend the cause. If the person asked for this, or it is none of your doing, change nothing and say so.";

pub(super) struct CheckCall {
    pub command: String,
    pub timeout_ms: u64,
    /// The person or the agent named it for this work, so it must pass. Otherwise it is the project's.
    is_named: bool,
}

impl Turn {
    /// Sends the model back to work, unless all is as it should be.
    pub(super) async fn verify(&mut self) -> Flow {
        self.verify_output().await?;
        if !self.journal.state.needs_reply {
            self.verify_work().await?;
        }
        Ok(())
    }

    async fn verify_output(&mut self) -> Flow {
        let state = &mut self.journal.state;
        let Some(output) = state.agent.as_ref().and_then(|agent| agent.output.as_ref()) else { return Ok(()) };
        match schema::read(output, &state.last_text) {
            Ok(value) => state.last_text = value.to_string(),
            Err(fault) if state.goal_state.schema_retries < MAX_SCHEMA_RETRIES => {
                let text = format!("Your answer does not fit its schema: {fault}. Give it again, as JSON alone.");
                self.append(vec![EventBody::SentBack { shortfall: Shortfall::Output, text }]).await?;
            }
            Err(fault) => {
                let why = text!("answer-misfits-schema", fault);
                return Err(Error::new(ErrorCode::FellShort, why).into());
            }
        }
        Ok(())
    }

    async fn verify_work(&mut self) -> Flow {
        let goal = self.journal.state.goal_state.open().cloned().unwrap_or_default();
        let checks = self.due_checks(&goal).await?;
        if checks.is_empty() && goal.criteria.is_empty() {
            return Ok(());
        }
        let last_round = self.round_on_these_files().await?;
        let mut results = Vec::new();
        for CheckCall { command, timeout_ms, .. } in &checks {
            let arguments = json!({"command": command, "timeout_ms": timeout_ms}).to_string();
            results.push(self.run_check(Check::INFO.name, &arguments).await?);
        }
        let (checkpoint, changed) = self.survey().await?;
        let finding = |(check, result): (&CheckCall, &ToolResult)| Finding {
            proof: Some(Proof::unknown(text!("proof-stopped"))),
            ..Finding::new(
                FindingKind::Check,
                check.command.clone(),
                result.outcome == Outcome::Ok,
                result.output.clone(),
            )
        };
        let mut evidence = Evidence {
            findings: checks.iter().zip(&results).map(finding).collect(),
            checkpoint,
            changed_tests: changed.iter().filter(|path| is_test_file(path)).cloned().collect(),
            vacuous_tests: Vec::new(),
        };
        if let Err(halt) = self.add_proofs(&mut evidence, &checks, &results, last_round.as_ref()).await {
            // Passing evidence would meet a goal whose criteria nobody has judged.
            if matches!(halt, Halt::Stopped) && (goal.criteria.is_empty() || !evidence.passed()) {
                self.append(vec![EventBody::Checked { evidence }]).await?;
            }
            return Err(halt);
        }
        if !goal.criteria.is_empty() && evidence.passed() {
            let judgements = self.review(&goal, &evidence.findings, changed).await?;
            evidence.findings.extend(judgements);
        }

        let is_projects =
            |finding: &Finding| checks.iter().any(|check| !check.is_named && check.command == finding.subject);
        let must_pass = evidence.findings.iter().any(|finding| finding.is_obstacle() && !is_projects(finding));
        // A model that was told and has changed nothing stands by its work. The verdict then speaks for itself.
        let may_mend = last_round.is_none() && self.journal.state.proof.returns < MAX_PROJECT_RETURNS;
        let opening = if must_pass { NOT_DONE } else { PROJECT_CHECKS_FAIL };
        let failures = evidence.failures();
        let sent_back = (!evidence.passed() && !goal.once && (must_pass || may_mend))
            .then(|| EventBody::SentBack { shortfall: Shortfall::Checks, text: format!("{opening}\n\n{failures}") });
        self.append([EventBody::Checked { evidence }].into_iter().chain(sent_back).collect()).await?;

        if must_pass
            && self.journal.state.needs_reply
            && self.journal.state.goal_state.same_failures >= MAX_SAME_FAILURES
        {
            self.budget.limits.check()?;
            let text = Text::paragraphs([text!("goal-blocked"), Text::verbatim(failures)]);
            let options = vec![text!("try-another-way")];
            let question = Question::new(text, options);
            self.append(vec![EventBody::QuestionAsked(question)]).await?;
            if self.on_ask != OnAsk::Wait {
                return Err(Halt::Waiting);
            }
            self.await_inbox().await?;
        }
        Ok(())
    }

    /// The goal's and the agent's, and then the project's if the turn has changed its files.
    async fn due_checks(&self, goal: &Goal) -> Flow<Vec<CheckCall>> {
        let state = &self.journal.state;
        let timeout_ms = u64::from(goal.check_seconds.unwrap_or(CHECK_SECONDS)) * 1000;
        let call = |command: &String, is_named| CheckCall { command: command.clone(), timeout_ms, is_named };
        let named = goal.checks.iter().chain(state.agent.iter().flat_map(|agent| &agent.checks));
        let mut checks: Vec<_> = named.map(|command| call(command, true)).collect();
        if !self.runs_project_checks {
            return Ok(checks);
        }
        let mut of_project = self.engine.store.enabled_checks(&self.journal.session.workspace).await?;
        of_project.retain(|command| checks.iter().all(|check| check.command != *command));
        if !of_project.is_empty() && self.has_changed_files().await? {
            checks.extend(of_project.iter().map(|command| call(command, false)));
        }
        Ok(checks)
    }

    /// If that is not known, it may have.
    async fn has_changed_files(&self) -> Flow<bool> {
        let scope = self.scope_with_open_record(self.journal.state.proof.records_of_turn());
        let checkpoints = self.engine.checkpoints.clone();
        let folder = self.config.tool_context.policy.workspace().to_owned();
        let look =
            move || Ok(checkpoints.earlier(&folder, &scope).map_or(true, |earlier| earlier.has_project_files(&folder)));
        Ok(blocking(look).await?)
    }

    /// The round before this one, if no file has changed since it ended.
    async fn round_on_these_files(&self) -> Flow<Option<Evidence>> {
        let Some(round) = self.journal.state.proof.last_round.clone() else { return Ok(None) };
        let folder = self.config.tool_context.policy.workspace().to_owned();
        Ok(blocking(move || Ok((tiller_git::fingerprint(&folder) == round.checkpoint).then_some(round))).await?)
    }

    /// What is proven before a stop stays in the evidence.
    async fn add_proofs(
        &mut self,
        evidence: &mut Evidence,
        checks: &[CheckCall],
        results: &[ToolResult],
        last_round: Option<&Evidence>,
    ) -> Flow {
        if checks.is_empty() {
            return Ok(());
        }
        let work = self.read_work().await;
        if let (Ok(work), None) = (&work, self.journal.state.goal_state.open()) {
            // With no goal, the card is about this turn alone.
            evidence.changed_tests = work.test_files.clone();
        }
        let mut earlier_runs = Vec::new();
        for ((check, result), finding) in checks.iter().zip(results).zip(&mut evidence.findings) {
            let has_failed = |last: &Finding| last.subject == check.command && !last.passed;
            let is_flaky = finding.passed && last_round.is_some_and(|round| round.findings.iter().any(has_failed));
            let Proven { proof, before } = match &work {
                _ if is_flaky => Proven::flaky(text!("proof-flaky-now")),
                Ok(work) => self.prove(check, result, work).await?,
                Err(why) => Proven::unknown(why.clone()),
            };
            let may_be_old = !finding.passed && !check.is_named && proof.verdict != CheckVerdict::Broken;
            finding.proof = Some(proof);
            earlier_runs.push(before);
            if let (true, Ok(work)) = (may_be_old, &work) {
                finding.excused = self.was_failing(check, result, work).await?;
            }
        }
        let new_tests = work.map(|work| work.new_tests).unwrap_or_default();
        let vacuous = vacuous_tests(&new_tests, &earlier_runs).into_iter();
        evidence.vacuous_tests = vacuous.map(|name| self.journal.masker.mask(&name).into_owned()).collect();
        Ok(())
    }

    /// Checks are calls like any other. One that has run since the last reply is not run again.
    pub(super) async fn run_check(&mut self, tool: &str, arguments: &str) -> Flow<ToolResult> {
        if let Some(result) = self.result_of_round(tool, arguments) {
            return Ok(result.clone());
        }
        let id = CallId::random();
        let call = ToolCall {
            id: id.clone(),
            wire_id: String::new(),
            tool: tool.into(),
            arguments: arguments.into(),
            opaque: None,
        };
        self.append(vec![EventBody::CallMade { call, within: None }]).await?;
        self.run_calls().await?;
        let result = self.result_of_round(tool, arguments).cloned();
        Ok(result.unwrap_or_else(|| ToolResult::plain(id, Outcome::Cancelled, "")))
    }

    /// The result of a check since the last reply. One that was cut off proves nothing.
    pub(super) fn result_of_round(&self, tool: &str, arguments: &str) -> Option<&ToolResult> {
        let mut made = self.journal.state.checks.iter();
        let (_, result) = made.rfind(|(call, _)| call.tool == tool && call.arguments == arguments)?;
        Some(result).filter(|result| !matches!(result.outcome, Outcome::Unknown | Outcome::Cancelled))
    }

    /// The fingerprint of the files, and those that differ from the project's own.
    async fn survey(&self) -> Flow<(String, Vec<String>)> {
        let checkpoints = self.engine.checkpoints.clone();
        let folder = self.config.tool_context.policy.workspace().to_owned();
        let inner = |path: &String| Path::new(path).strip_prefix(&folder).ok().map(tiller_io::with_slashes);
        let mut changed: BTreeSet<_> = self.journal.state.written.iter().filter_map(inner).collect();
        let survey = tokio::task::spawn_blocking(move || {
            let changes = checkpoints.review(&folder, &tiller_git::Scope::Branch);
            changed.extend(changes.into_iter().flat_map(|changes| changes.files).map(|file| file.path));
            (tiller_git::fingerprint(&folder), changed.into_iter().collect())
        });
        Ok(survey.await.map_err(Error::internal)?)
    }
}
