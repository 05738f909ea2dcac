"""From what callers hold to the plain values of `_work`. No library that is read here is imported."""
