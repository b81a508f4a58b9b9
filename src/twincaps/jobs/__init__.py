"""A resolved config becomes objects, and a job, its processes or a sweep is run."""
