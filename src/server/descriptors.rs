//! Fits the caps on connections to the limit on open files.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

const ADMIN_CONNECTIONS: u64 = 128;
/// The standard streams, listeners, the runtime, TLS files, the collector, and a connection that is
/// being refused.
const OTHER_FILES: u64 = 32;

/// How many connections each port takes.
pub struct Caps {
    pub grpc: usize,
    pub admin: usize,
}

impl Caps {
    /// Raises the soft limit as far as is needed and allowed, and shares out what there is.
    pub fn fit(max_connections: u32) -> Result<Self, String> {
        let wanted = u64::from(max_connections) + ADMIN_CONNECTIONS + OTHER_FILES;
        let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
        let (soft, raised) = (current.unwrap_or(u64::MAX), wanted.min(maximum.unwrap_or(u64::MAX)));
        let is_raised =
            raised > soft && setrlimit(Resource::Nofile, Rlimit { current: Some(raised), maximum }).is_ok();
        let limit = if is_raised { raised } else { soft };

        let sockets = limit.saturating_sub(OTHER_FILES);
        if sockets < 8 {
            return Err(format!("a limit of {limit} open files leaves too few for --max-connections"));
        }
        let admin = ADMIN_CONNECTIONS.min((sockets / 8).max(sockets.saturating_sub(max_connections.into())));
        Ok(Self { grpc: (sockets - admin).min(max_connections.into()) as usize, admin: admin as usize })
    }
}
