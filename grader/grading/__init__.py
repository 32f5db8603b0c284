"""From the files that came back to results/: collect, run, score, write."""
