"""The refresh job: learns from all users together, and publishes generations."""
