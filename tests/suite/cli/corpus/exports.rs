//! Corpora as they were exported.
