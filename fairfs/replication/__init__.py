"""Evaluate the claims of the paper on replicated results, or on the authors' published results."""

from fairfs.replication.claim_statistics import ClaimStatistics, measure
from fairfs.replication.verdicts import judge

__all__ = ["ClaimStatistics", "judge", "measure"]
