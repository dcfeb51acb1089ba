"""Arrays to arrays: likelihoods, Newton, clustered variances and samplers."""

import numpy as np

# glibc returns freed memory to the system, and must fault it in again, until it has seen one large block freed. Freeing
# one now, untouched, saves a third of the time of a fit to a million rows, and keeps at most 60 MB in reserve.
np.empty(30 * 1024**2, np.uint8)
