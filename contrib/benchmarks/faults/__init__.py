"""The fault campaign. From the repository's root: python -m contrib.benchmarks.faults --help"""
