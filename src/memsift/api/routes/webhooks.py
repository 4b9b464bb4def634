"""Webhooks."""

from memsift.api.boundary import router

routes = router(tag="Webhooks")
