//! Each project's layer: what its confined commands wrote to caches and tools outside it.

use std::path::{Path, PathBuf};

use tiller_io::blocking;
use tiller_protocol::{Error, LayerOperations, Nothing, ProjectLayer, Result, Time, WorkspaceRef, text};
use tiller_sandbox::Layer;

pub struct Layers {
    /// Tiller's home.
    pub home: PathBuf,
}

impl LayerOperations for Layers {
    async fn layer_list(&self, _: Nothing) -> Result<Vec<ProjectLayer>> {
        let home = self.home.clone();
        blocking(move || Ok(Layer::all(&home).iter().map(describe).collect())).await
    }

    async fn layer_reset(&self, WorkspaceRef { workspace }: WorkspaceRef) -> Result<()> {
        let home = self.home.clone();
        blocking(move || reset(&home, &workspace)).await
    }
}

fn describe(layer: &Layer) -> ProjectLayer {
    ProjectLayer {
        project: layer.project().display().to_string(),
        megabytes: (layer.bytes() >> 20).try_into().unwrap_or(u32::MAX),
        last_used: layer.last_used().and_then(|time| time.try_into().ok()).map(Time),
    }
}

fn reset(home: &Path, workspace: &str) -> Result<()> {
    let layers = Layer::all(home);
    let layer_of = |project: &Path| layers.iter().find(|layer| layer.project() == project);
    // A listed project's folder may be gone, or have become a part of another project.
    let layer = layer_of(workspace.as_ref()).or_else(|| layer_of(Layer::of(home, workspace.as_ref()).project()));
    let layer = layer.ok_or_else(|| Error::not_found(text!("no-such-layer", workspace)))?;
    layer.reset().map_err(|cause| Error::conflict(text!("layer-not-reset", cause)))
}
