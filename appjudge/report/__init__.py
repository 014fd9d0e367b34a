"""The HTML report, the plots, and the exports of a run and its statistics."""
