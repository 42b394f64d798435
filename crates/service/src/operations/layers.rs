use std::path::Path;

use tiller_protocol::{Error, LayerOperations, Nothing, ProjectLayer, Result, Time, WorkspaceRef};
use tiller_sandbox::Layer;

use crate::{Service, blocking};

impl LayerOperations for Service {
    async fn layer_list(&self, _: Nothing) -> Result<Vec<ProjectLayer>> {
        let home = self.store().home().to_owned();
        let describe = |layer: &Layer| ProjectLayer {
            project: layer.project().display().to_string(),
            megabytes: (layer.bytes() >> 20).try_into().unwrap_or(u32::MAX),
            last_used: layer.last_used().and_then(|time| time.try_into().ok()).map(Time),
        };
        blocking(move || Ok(Layer::all(&home).iter().map(describe).collect())).await
    }

    async fn layer_reset(&self, WorkspaceRef { workspace }: WorkspaceRef) -> Result<()> {
        let home = self.store().home().to_owned();
        blocking(move || {
            let (all, own) = (Layer::all(&home), Layer::of(&home, workspace.as_ref()));
            // A listed project's folder may be gone, or have become a part of another.
            let of = |project: &Path| all.iter().find(|layer| layer.project() == project);
            let layer = of(workspace.as_ref()).or(of(own.project())).ok_or_else(|| {
                Error::not_found(format!("{workspace} has no layer. `tiller layer list` names those that have one."))
            })?;
            layer.reset().map_err(|cause| Error::conflict(format!("The layer could not be reset: {cause}.")))
        })
        .await
    }
}
