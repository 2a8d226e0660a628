"""Benchmarks of the speed and the statistical accuracy of fairfs. See docs/performance.md."""
