"""Reports and plots, drawn from what a step put out."""
