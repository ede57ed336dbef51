"""What the notebooks that were written for CNTK import from its tests."""
