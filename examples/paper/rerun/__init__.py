"""Section 4 of Domingos (ICML 2000), rerun. docs/paper.md describes the set-up and the results."""
