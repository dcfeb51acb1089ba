"""Arrays to arrays: likelihoods, Newton, clustered variances and samplers."""
