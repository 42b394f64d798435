//! A session's jobs: those that run, and the latest that have ended.

use std::{collections::BTreeMap, sync::Arc, time::Instant};

use tiller_protocol::{EventBody, Job, Text, text};

use super::{
    Shell,
    job::{BackgroundJob, Started, Status},
    name_job,
};

/// How many ended jobs can still be read.
const MAX_ENDED: usize = 20;

#[derive(Default)]
pub(super) struct JobList {
    pub kept: Vec<Arc<BackgroundJob>>,
    /// The jobs whose end is not in the log yet.
    unlogged: Vec<Arc<BackgroundJob>>,
    last_number: u32,
}

impl JobList {
    fn forget_oldest_ended(&mut self) {
        let ended = self.kept.iter().filter(|job| job.has_ended());
        if let Some(oldest_kept) = ended.rev().nth(MAX_ENDED - 1).map(|job| job.number) {
            self.kept.retain(|job| job.number >= oldest_kept || !job.has_ended());
        }
    }
}

impl Shell {
    pub fn jobs(&self) -> Vec<Job> {
        self.jobs.lock().kept.iter().map(|job| job.describe()).collect()
    }

    pub fn has_running_jobs(&self) -> bool {
        self.jobs.lock().kept.iter().any(|job| !job.has_ended())
    }

    /// When the latest job to end did so.
    pub fn last_job_end(&self) -> Option<Instant> {
        self.jobs.lock().kept.iter().filter_map(|job| job.ended_at()).max()
    }

    /// Returns once the job is gone.
    pub async fn stop_job(&self, number: u32) -> Result<(), Text> {
        self.job(number)?.stop().await;
        Ok(())
    }

    /// Ends when the job is gone.
    pub fn job_end(&self, number: u32) -> impl Future<Output = ()> + use<> {
        let job = self.job(number);
        async move {
            if let Ok(job) = job {
                job.ended().await;
            }
        }
    }

    /// Keeps new jobs from taking the numbers of those that earlier runs of the session had.
    pub fn number_jobs_after(&self, last_number: u32) {
        let mut jobs = self.jobs.lock();
        jobs.last_number = jobs.last_number.max(last_number);
    }

    /// The events that bring the log up to date with the jobs. `logged` are the commands that run as far as it knows.
    pub fn take_job_news(&self, logged: &BTreeMap<u32, String>) -> Vec<EventBody> {
        let mut jobs = self.jobs.lock();
        let is_here = |number: u32| jobs.unlogged.iter().any(|job| job.number == number);
        let mut news: Vec<_> =
            logged.iter().filter(|(job, _)| !is_here(**job)).map(|(job, command)| gone(*job, command)).collect();
        for job in std::mem::take(&mut jobs.unlogged) {
            let event = job.take_news();
            if !matches!(event, Some(EventBody::JobEnded { .. })) {
                jobs.unlogged.push(job);
            }
            news.extend(event);
        }
        news
    }

    /// Makes a job of a command, and gives its number.
    pub(super) fn adopt(&self, started: Started, status: Status) -> u32 {
        let mut jobs = self.jobs.lock();
        jobs.forget_oldest_ended();
        jobs.last_number += 1;
        let (job, process) = BackgroundJob::new(jobs.last_number, started, status);
        let job = Arc::new(job);
        jobs.kept.push(job.clone());
        jobs.unlogged.push(job.clone());
        let changed = self.job_changed.clone();
        tokio::spawn(async move {
            changed();
            job.follow(process).await;
            changed();
        });
        jobs.last_number
    }

    pub(super) fn job(&self, number: u32) -> Result<Arc<BackgroundJob>, Text> {
        let job = self.jobs.lock().kept.iter().find(|job| job.number == number).cloned();
        job.ok_or_else(|| text!("no-such-job", number, kept = MAX_ENDED))
    }
}

fn gone(job: u32, command: &str) -> EventBody {
    let text = format!(
        "{} is gone, with its output: this session has been closed or copied since. It has ended, unless the person \
         chose to keep jobs running. Start it again if you need it.",
        name_job(job, command)
    );
    EventBody::JobEnded { job, command: command.into(), exit_code: None, text }
}
