//! Why a command ends early.

use crate::files;

pub type Result<T = (), E = Failure> = std::result::Result<T, E>;

pub enum Failure {
    /// The arguments are wrong, or do not suit the input.
    Usage(String),
    /// One tensor cannot be converted. Others in its file still can.
    Tensor(String),
    /// Nothing more can be done.
    Fatal(String),
    /// The reader of the output has seen enough.
    ClosedPipe,
}

impl From<files::Error> for Failure {
    fn from(error: files::Error) -> Self {
        match error {
            files::Error::File(message) => Self::Fatal(message),
            files::Error::Request(message) => Self::Usage(message),
            files::Error::ClosedPipe => Self::ClosedPipe,
        }
    }
}

/// Fails with a usage error if `wrong`.
pub fn refuse(wrong: bool, message: &str) -> Result {
    if wrong { Err(Failure::Usage(message.to_owned())) } else { Ok(()) }
}
