//! The folder of `--mappings`, which is read again when it changes.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::state::Server;
use crate::application::OnDisk;
use crate::documents::{self, Mappings};

/// A change counts once it has stood for this long, so that no file is taken half written, and no
/// mapping with the schema of another version.
const LOOK_EVERY: Duration = Duration::from_secs(1);

pub struct Reading {
    path: PathBuf,
    folder: OnDisk,
    /// Until it is put to use.
    outcome: Option<documents::Result<Mappings>>,
}

impl Reading {
    fn of(path: PathBuf) -> Self {
        let folder = OnDisk::default();
        Self { outcome: Some(Mappings::load(&folder, &path)), folder, path }
    }

    /// The mappings to start with.
    pub fn first(path: PathBuf) -> Result<(Self, Mappings), String> {
        let mut reading = Self::of(path);
        // A folder that changes just now may give files of two versions.
        for _ in 0..3 {
            if reading.folder.is_current() {
                break;
            }
            reading = Self::of(reading.path);
        }
        let mappings = reading.outcome.take().expect("it has just been read");
        Ok((reading, mappings.map_err(|error| format!("--mappings: {error}"))?))
    }

    /// Follows the folder for ever.
    pub async fn follow(mut self, server: Arc<Server>) {
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            let server = server.clone();
            let Ok(next) = tokio::task::spawn_blocking(move || self.look(&server)).await else { return };
            self = next;
        }
    }

    fn look(mut self, server: &Server) -> Self {
        if !self.folder.is_current() {
            return Self::of(self.path);
        }
        match self.outcome.take() {
            Some(Ok(mappings)) => {
                server.use_mappings(mappings);
                server.metrics.mappings.changed(true);
                tracing::info!("the mappings have changed, and are in use");
            }
            Some(Err(error)) => {
                server.metrics.mappings.changed(false);
                tracing::warn!(
                    error = error.to_string(),
                    "the mappings have changed, but the old ones stay in use"
                );
            }
            None => {}
        }
        self
    }
}
