"""The protocols of the public benchmarks."""
