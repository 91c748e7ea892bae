"""The link scorer: a small network that judges each link from the posteriors around it."""
