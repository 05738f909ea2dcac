//! What all connections and calls share.

use std::sync::Arc;

use super::config::Config;
use super::resident::Resident;
use super::shutdown::Shutdown;
use crate::documents::Mappings;
use crate::service::{Budget, Catalog};
use crate::spill::Disk;
use crate::telemetry::metrics::Metrics;
use crate::telemetry::traces::Traces;

pub struct Server {
    pub config: Config,
    pub budget: Arc<Budget>,
    pub catalog: Arc<Catalog>,
    pub disk: Disk,
    pub resident: Arc<Resident>,
    pub metrics: Metrics,
    pub traces: Option<Traces>,
    pub shutdown: Shutdown,
}

impl Server {
    pub fn use_mappings(&self, mappings: Mappings) {
        self.metrics.mappings.list(mappings.iter().map(|(name, mapping)| (name, mapping.digest())));
        self.catalog.replace(mappings);
    }
}
