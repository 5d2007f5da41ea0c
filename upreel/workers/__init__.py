"""Celery delivery of steps, device pinning and the reconcile thread. Internal."""
