//! The real command on real files.
