"""Measures tensorwire beside the limits and the peers. `benches/run` starts it."""
