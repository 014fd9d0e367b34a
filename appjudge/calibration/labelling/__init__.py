"""Human labelling: sampling cases, showing them to raters in Label Studio, and keeping their labels in the run."""
