//! Why a file cannot be read or written.

pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// Each message names its file.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The content is wrong, or the system refuses.
    #[error("{0}")]
    File(String),
    /// The file may be sound, but what was asked of it is not enough or does not suit it.
    #[error("{0}")]
    Request(String),
    #[error("the reader of the output has seen enough")]
    ClosedPipe,
}
