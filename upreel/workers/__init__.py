"""Workers: Celery delivers steps to them, each is pinned to a device, and all of them reconcile."""
