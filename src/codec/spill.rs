//! Room outside memory, which the caller lends. The codec itself opens no file.

/// Keeps the cells of a transpose, and those that are held until they are counted, where they are
/// too many for memory.
pub trait Spill: Send + Sync {
    /// The most bytes of cells that one tensor should hold in memory.
    fn share(&self) -> u64;
    /// A new file, with room set aside for `bytes`. It goes away when it is dropped.
    fn create(&self, bytes: u64) -> Result<Box<dyn SpillFile>, SpillError>;
}

/// Bytes by their offsets. No call moves much more than a mebibyte.
pub trait SpillFile: Send + Sync {
    /// Writes all of `bytes`, which leave no gap but may reach past the room that is set aside.
    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> Result<(), SpillError>;
    /// Fills `bytes` with what has been written.
    fn read_at(&mut self, offset: u64, bytes: &mut [u8]) -> Result<(), SpillError>;
}

/// Why a [`Spill`] refused, in words that name what its owner can change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SpillError {
    /// Others hold the room now.
    Busy(String),
    /// It would not fit even alone.
    Never(String),
    /// The disk is full, or cannot be used.
    Failed(String),
}

impl SpillError {
    pub(crate) fn cause(&self) -> &str {
        let (Self::Busy(cause) | Self::Never(cause) | Self::Failed(cause)) = self;
        cause
    }
}
