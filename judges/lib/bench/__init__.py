"""The parts of `judges/run benchmark`. docs/performance.md defines every figure."""
