//! The work as a person does it in a terminal, with no Tiller.

use anyhow::Result;

use crate::{
    home::Home,
    list::Project,
    shell::{ProcessGroup, Shell},
    steps::Step,
};

pub async fn in_first_worktree(home: &Home, project: &Project, steps: &[Step]) -> Result<()> {
    run(home, &home.shell, project, steps).await
}

pub async fn in_second_worktree(home: &Home, project: &Project, steps: &[Step]) -> Result<()> {
    home.shell.run("worktree", "git worktree add ~/second").await?;
    run(home, &home.shell.in_folder(home.path.join("second").join(&project.workspace)), project, steps).await
}

async fn run(home: &Home, shell: &Shell, project: &Project, steps: &[Step]) -> Result<()> {
    let mut jobs = Vec::new();
    let result = run_steps(home, shell, steps, &mut jobs).await;
    for job in jobs {
        job.stop().await;
    }
    if let Some(line) = &project.clean_up {
        shell.try_run("clean-up", line).await?;
    }
    result
}

async fn run_steps(home: &Home, shell: &Shell, steps: &[Step], jobs: &mut Vec<ProcessGroup>) -> Result<()> {
    for step in steps {
        home.traffic.set_installing(step.is_install());
        if step.is_background {
            jobs.push(shell.start(step.name, &step.line)?);
        } else {
            let (succeeded, output) = shell.try_run(step.name, &step.line).await?;
            step.judge(succeeded, &output)?;
        }
    }
    Ok(())
}
